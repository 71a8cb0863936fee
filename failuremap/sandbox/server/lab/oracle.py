"""A record's oracle, loaded beside its helpers. A fault in it is reported, and never taken for a refusal."""

from __future__ import annotations

import ast

from .bench import UnauditableError, watched
from .edges import bound
from .meter import Exhausted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import TracebackType
    from typing import Any

    from .bench import Bench

ORACLE_FILE = "oracle.py"


class Oracle:
    """`refusal` is the first exception with which `valid` refused a call, if it did."""

    def __init__(self, bench: Bench, helpers: dict[str, Any], reference: Any) -> None:
        self.refusal: BaseException | None = None
        self._source, self._reference = bench.orders["oracle"], reference
        try:
            names = bench.loaded(watched(self._source, ORACLE_FILE), helpers)
        except BaseException as error:
            raise UnauditableError(f"the oracle cannot be loaded: {described(error)}") from None
        own = {name: value for name, value in names.items() if value is not helpers.get(name)}
        self.valid, self.inputs, self.observe = map(own.get, ("valid", "inputs", "observe"))

    def covers(self, values: Any, named: dict[str, Any]) -> bool:
        """Whether `valid` accepts the call. It need not repeat the reference's defaults."""
        assert self.valid is not None
        try:
            return bool(self.valid(*values, **named))
        except TypeError:
            whole = None if bound(self.valid, values, named) else bound(self._reference, values, named)
            if whole is None:
                raise
            return bool(self.valid(*whole.args, **whole.kwargs))

    def note_refusal(self, error: BaseException) -> None:
        self.refuse_a_slip("valid", error)
        self.refusal = self.refusal or error

    def refuse_a_slip(self, function: str, error: BaseException) -> None:
        """Raise if the oracle's own code has an error that no input can excuse."""
        if is_the_oracles(error) and isinstance(error, (NameError, ImportError)):
            raise UnauditableError(f"the oracle's {function}() fails: {described(error)}")

    @property
    def observes_by_raising(self) -> bool:
        """Whether `observe` could do its work with no `return`."""
        functions = (node for node in ast.parse(self._source).body if getattr(node, "name", "") == "observe")
        return any(isinstance(node, (ast.Assert, ast.Raise)) for top in functions for node in ast.walk(top))


def is_the_oracles(error: BaseException) -> bool:
    """Whether the oracle raised it, by itself or through the library, and not the reference or a helper."""
    files = [frames.tb_frame.f_code.co_filename for frames in frames_of(error)]
    ours = [name for name in files if name in (ORACLE_FILE, "repair.py", "<helpers>", "<call>")]
    return ours[-1:] == [ORACLE_FILE]


def frames_of(error: BaseException) -> Iterator[TracebackType]:
    frames = error.__traceback__
    while frames:
        yield frames
        frames = frames.tb_next


def described(error: BaseException) -> str:
    if isinstance(error, Exhausted):
        return "it does not finish"
    lines = [item.tb_lineno for item in frames_of(error) if item.tb_frame.f_code.co_filename == ORACLE_FILE]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {text[:200]}".removesuffix(": ") + (f", at line {line}" if line else "")
