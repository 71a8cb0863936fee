"""A confined process that compiles sources and never runs one.

Compiling costs a freshly forked child three times what it costs here, where the parser's pages are warm.
"""

from __future__ import annotations

import marshal
import os

from . import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType


class Compiler:
    def __init__(self, steps: list[Callable[[], object]], channel: int, lifeline: int) -> None:
        import warnings

        warnings.simplefilter("error")
        self._steps = steps
        self._channel = channel
        self._lifeline = lifeline

    def serve(self) -> None:
        """Answer each frame of sources with a frame for each source."""
        os.close(self._lifeline)
        for step in self._steps:
            step()
        with open(self._channel, "wb") as answers:
            while True:
                sources = marshal.loads(wire.receive(self._channel))
                answers.write(b"".join(wire.frame(bytecode_of(source)) for source in sources))
                answers.flush()


def bytecode_of(source: bytes, name: str = wire.SCRIPT_NAME) -> bytes:
    """Empty where the run must compile for itself: an error or a warning belongs on its stderr."""
    try:
        code = compile(source, name, "exec", dont_inherit=True, optimize=0)
        return b"" if _has_constant_set(code) else marshal.dumps(code)
    except Exception:
        return b""


def _has_constant_set(code: CodeType) -> bool:
    """Marshal rebuilds a set in another order, which a script could see."""
    return any(
        type(constant) is frozenset or (type(constant) is type(code) and _has_constant_set(constant))
        for constant in code.co_consts
    )
