"""An event loop's waits are skipped, and the clocks put forward instead.

A mutant that makes `asyncio.sleep(0)` a second long takes no more steps, and would wait at every call.
"""

from __future__ import annotations

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def skip_waits(give_up: Callable[[], None]) -> None:
    """`give_up` is called for a wait that nothing could end."""
    import selectors  # here, since WebAssembly has no event loop and need not load it

    skipped = 0.0

    class Impatient(selectors.SelectSelector):
        def select(self, timeout: float | None = None) -> Any:
            nonlocal skipped
            threads = sys.modules.get("threading")
            if threads and threads.active_count() > 1:  # another thread may be at work meanwhile
                return super().select(timeout)
            if ready := super().select(0):
                return ready
            if timeout is None:
                give_up()
            skipped += timeout or 0
            return []

    def put_forward(clock: Callable[[], float]) -> Callable[[], float]:
        return lambda: clock() + skipped

    vars(selectors)["DefaultSelector"] = Impatient
    vars(time).update({name: put_forward(vars(time)[name]) for name in ("monotonic", "perf_counter", "time")})
