"""Objects that are not copied but lent: which those are, and what the other side may ask of them."""

from __future__ import annotations

from functools import partial
from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

# The methods that an object may be asked for. None compares, and none takes a key: either could show a repair
# an expected value.
AWAITED = ("__await__", "__anext__", "asend", "athrow", "aclose", "__aenter__", "__aexit__")
EXITS = ("__exit__", "__aexit__")
USES = ("__next__", "__iter__", "__enter__", "__aiter__", "__await__", "__anext__", "__aenter__")
PROTOCOLS = (*USES, *EXITS, "__call__", "__len__", "send", "throw", "close", "asend", "athrow", "aclose")
OF_FUTURES = (
    *("done", "result", "exception", "set_result", "set_exception"),
    *("cancel", "cancelled", "add_done_callback", "remove_done_callback"),
)
# Only a script lends these: a repair that offered `get` would be told the keys that a check looks up.
OF_QUEUES_AND_LOCKS = (
    *("get", "get_nowait", "put", "put_nowait", "qsize", "empty", "full", "join", "task_done"),
    *("acquire", "release", "locked", "set", "is_set", "clear", "wait", "wait_for", "notify", "notify_all"),
)
STAY_BEHIND = ("__eq__", "__bool__")

# What may be asked of an object whose class is a target, beside its public methods.
_ARITHMETIC = (
    *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "divmod", "pow"),
    *("lshift", "rshift", "and", "or", "xor"),
)
# Each of these takes another value, and could be made to agree with whatever that is.
OPERATORS = frozenset(
    [
        *(f"__{name}__" for name in ("eq", "lt", "le", "gt", "ge")),
        *(f"__{side}{name}__" for side in ("", "r") for name in _ARITHMETIC),
    ]
)
SPECIAL_METHODS = OPERATORS.union(
    (f"__i{name}__" for name in _ARITHMETIC),
    (f"__{name}__" for name in ("len", "iter", "next", "reversed", "contains", "call", "hash", "bool")),
    (f"__{name}__" for name in ("getitem", "setitem", "delitem", "repr", "str", "format", "bytes", "fspath")),
    (f"__{name}__" for name in ("enter", "exit", "aenter", "aexit", "aiter", "anext")),
    (f"__{name}__" for name in ("neg", "pos", "abs", "invert", "int", "float", "complex", "index")),
    (f"__{name}__" for name in ("round", "trunc", "floor", "ceil")),
)
KEPT_TIE = "__fmap_tie__"  # marks the class of a stand-in for a target's object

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
KINDS = frozenset([*_METHODS, "remote"])  # of the nodes for what is lent


class Named:
    """A stand-in that knows the name of the real object's type."""

    def __init__(self, name: str, complain: Callable[[str], None]) -> None:
        self._name = str(name)[:60]
        self._complain = complain

    def __repr__(self) -> str:
        return f"<{self._name}>"


class Opaque(Named):
    """A stand-in for a value that cannot cross. It equals nothing, and reports when a check depends on it."""

    def __eq__(self, other: object) -> bool:
        self._complain(self._name)
        return False

    def __bool__(self) -> bool:
        self._complain(self._name)
        return True

    def __hash__(self) -> int:
        return id(self)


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
    is_whole = issubclass(kind, Named) or not packages.isdisjoint(_USED_ONLY_BY_PROTOCOL)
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
    if isinstance(value, type) and method.startswith("__"):  # the class's own is for its instances
        return getattr(type(value), method)(value, *arguments, **keywords)
    return getattr(value, method)(*arguments, **keywords)


def asked_of_a_target(value: Any, method: str) -> Callable[..., Any]:
    """What answers a use of a target or of its object, which may also be read from and copied."""
    if method == "__getattr__":
        return partial(getattr, value)
    if method in ("__copy__", "__deepcopy__"):
        return partial(getattr(__import__("copy"), method.strip("_")), value)
    return partial(called, value, method)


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
