"""Objects that stay where they are: which are lent, what may be asked of them, and when a loan ends."""

from __future__ import annotations

from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType

from . import stand_ins
from .stand_ins import EXITS, OF_FUTURES, OF_QUEUES_AND_LOCKS, PROTOCOLS, STAY_BEHIND, USES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .graph import Graph
    from .peer import Peer

_COROUTINE, _ITERABLE_COROUTINE = 0x80, 0x100  # flags of a code object
_RETURN_GENERATOR = 75  # the instruction at which a generator of Python 3.11 waits to be started
_USED_ONLY_BY_PROTOCOL = ("asyncio", "_asyncio", "contextlib")
_METHODS = {
    "function": ("__call__",),
    "callable": ("__call__",),
    "generator": ("send", "throw"),
    "async generator": ("asend", "athrow"),
    "coroutine": ("__await__",),
}


def terms(value: Any, *, is_script: bool, is_strict: bool) -> tuple[str, list[Any]] | None:
    """The kind of stand-in for a value and what it is made from, or None if it cannot be lent.

    If `is_strict`, an object is not lent merely because it can be entered or iterated over: whoever is given
    it may want its other methods.
    """
    kind = type(value)
    if kind is CoroutineType or (kind is GeneratorType and value.gi_code.co_flags & _ITERABLE_COROUTINE):
        return "coroutine", []
    # A stand-in that has not started would not pass on that it was closed, and the script may look for that.
    if kind is GeneratorType:
        return "generator", [is_script or _has_started(value, "gi")]
    if kind is AsyncGeneratorType:
        return "async generator", [is_script or _has_started(value, "ag")]
    if kind is FunctionType:
        return "function", [value.__name__, value.__doc__, _is_async(value)]
    has = {name for base in kind.__mro__[:-1] for name, held in vars(base).items() if held is not None}
    packages = {str(base.__module__).partition(".")[0] for base in kind.__mro__}
    is_whole = issubclass(kind, stand_ins.Named) or not packages.isdisjoint(_USED_ONLY_BY_PROTOCOL)
    uses = USES if is_whole or not is_strict else ("__next__", "__anext__", "__await__")
    is_a_queue = is_whole and not has.isdisjoint(("put_nowait", "is_set"))
    if (is_a_queue or not has.isdisjoint(uses)) and not issubclass(kind, type) and not _is_async(value):
        methods = PROTOCOLS + STAY_BEHIND + (OF_FUTURES + OF_QUEUES_AND_LOCKS if is_whole else ())
        return "remote", [kind.__name__, *(name for name in methods if name in has)]
    if callable(value):
        return "callable", [str(getattr(value, "__name__", kind.__name__)), None, _is_async(value)]
    return None


def methods_of(kind: str, parts: Sequence[Any]) -> Sequence[str]:
    """What the other side may ask of an object that was lent on these terms."""
    return _METHODS.get(kind) or [name for name in parts[1:] if name not in STAY_BEHIND]


def called(value: Any, method: str, /, *arguments: Any, **keywords: Any) -> Any:
    if method in EXITS:  # only the exception has crossed
        (error,) = arguments
        arguments = (None,) * 3 if error is None else (type(error), error, error.__traceback__)
    return getattr(value, method)(*arguments, **keywords)


def _is_async(function: Any) -> bool:
    if not callable(function):
        return False
    function = function.func if type(function).__name__ == "partial" else function
    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    return type(flags) is int and bool(flags & _COROUTINE)


def _has_started(generator: Any, prefix: str) -> bool:
    if hasattr(generator, f"{prefix}_suspended"):
        return bool(getattr(generator, f"{prefix}_suspended"))
    frame = getattr(generator, f"{prefix}_frame")
    return bool(frame and frame.f_lasti >= 0 and frame.f_code.co_code[frame.f_lasti] != _RETURN_GENERATOR)


class Tie:
    """What a stand-in holds of the real object."""

    def __init__(self, peer: Peer, graph: Graph, number: int) -> None:
        self.is_spent = False  # the real object has ended, so nothing hangs on when it is dropped
        self.is_dropped = False
        self.is_the_scripts = peer.is_script
        self.complain = peer.complain_of
        self._peer, self._graph, self._number = peer, graph, number

    @property
    def is_cut(self) -> bool:
        """Whether the stand-in is only being tidied away, which the real object must not feel."""
        return self.is_dropped or not self._peer.can_ask

    def ask(self, method: str, arguments: Any, keywords: dict[str, Any] | None = None) -> Any:
        return self._peer.ask(self._graph, self._number, method, arguments, keywords or {})

    def awaited(self, method: str, *arguments: Any) -> Any:
        """An awaitable for what the method gives."""
        return self._peer.bridge_of(self._graph).awaited(self, self._number, method, arguments)

    def note(self, value: Any) -> None:
        self._peer.note(self._graph, value)

    def drop(self) -> None:
        """End the loan, so that a generator which nobody else holds runs its `finally`."""
        if not self.is_spent:
            self.is_dropped = True
            self._peer.give_back(self._graph, self._number)
