"""One run, inside an instance: the same code as in the kernel's sandbox, with another way in and out."""

from __future__ import annotations

import gc
import sys
from atexit import _run_exitfuncs

from .. import wire
from . import engine_patches, worker_link, worker_notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def prepare(side: str, source: bytes, payload: bytes, is_linked: bool) -> Callable[[], None]:
    """Set the instance up for a job, and return the function that runs it."""
    gc.freeze()  # so that no collection touches the engine's pages
    engine_patches.apply()
    from ..exiting import FLUSH_FAILED, flush

    link = worker_link.open_link() if is_linked else -1
    with open(wire.SCRIPT_NAME, "wb", buffering=0) as file:
        file.write(source)
    engines_main = sys.modules["__main__"]

    def enter(child: Any) -> bytes:
        child._kept = link
        sys.path.insert(0, worker_notes.SCRATCH_FOLDER)
        worker_link.note(worker_notes.BEGUN)
        return payload

    child = type("Instance", (_child_for(side),), {"_enter": enter})(
        worker_notes.SCRATCH_FOLDER, [], -1, -1, False
    )

    def run() -> None:
        try:
            child.run()
        except SystemExit as end:
            status: Any = end.code
        # As the interpreter does when it exits, which in the engine it never does.
        _run_exitfuncs()
        flushed = flush()
        sys.modules.pop("__main__", None)
        gc.collect()
        flush()
        engine_patches.leave(status if flushed else FLUSH_FAILED)
        sys.modules["__main__"] = engines_main

    return run


def _child_for(side: str) -> type:
    if side == "lab":
        from ....guest.requests_in_wasm import LabInstance

        return LabInstance
    from ..sides import child_for

    return child_for(side)
