"""Code that is compiled in one process and run in another."""

from __future__ import annotations

from .wire import SCRIPT_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType


def compiled(source: bytes, name: str = SCRIPT_NAME) -> CodeType | None:
    """The compiled source, or None if the run must compile it itself.

    That is so after an error or a warning, which belongs on the run's stderr, and for a constant set.
    """
    try:
        code = compile(source, name, "exec", dont_inherit=True, optimize=0)
        return None if _has_constant_set(code) else code
    except Exception:
        return None


def _has_constant_set(code: CodeType) -> bool:
    """Whether the code has a constant set. Marshal may change a set's order, which a script could see."""
    return any(
        type(constant) is frozenset or (type(constant) is type(code) and _has_constant_set(constant))
        for constant in code.co_consts
    )
