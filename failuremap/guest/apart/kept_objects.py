"""Targets other than one function. They and their objects stay with the repair for the whole run.

The script makes one call, which gives it the targets. Each later use of them belongs to that call's graph, so
an object is the same one however often it crosses.
"""

from __future__ import annotations

from _collections_abc import Mapping, Set
from itertools import islice
from zlib import crc32

from ..codec import loans
from ..codec.nodes import Node
from .call_graph import CallGraph
from .kept_stand_ins import (
    BUILT_IN,
    SHAPE_SIZE,
    class_stand_in,
    is_a_stand_in,
    object_stand_in,
    shape_of,
    tie_of,
)
from .stand_ins import Tie

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable
    from typing import Any

    from .call_graph import Speaker
    from .shared_globals import SharedGlobals

_CLASS, _ERROR_CLASS, _OBJECT = "kept class", "kept exception class", "kept"
EQUALS_ANYTHING = "an object that equals anything"
_AS_PLAIN = "as a plain value"
_TEXT = "__fmap_message__"
_KEPT_IN_STEP = 30  # of the latest arguments and results of each side; comparing them costs every message


class KeptGraph(CallGraph):
    """`operators` are those that the record's own targets define, and `targets` their names."""

    def __init__(
        self,
        speaker: Speaker,
        number: int,
        shared: SharedGlobals | None,
        targets: Collection[str],
        operators: Collection[str] = (),
    ) -> None:
        super().__init__(speaker, number, shared)
        self.operators = operators
        self.has_stand_ins = True
        self._targets = targets
        self._titles: dict[int, str] = {}
        self._latest: tuple[dict[int, None], dict[int, None]] = {}, {}  # received, and sent

    def name_functions(self, offered: Mapping[str, Any]) -> None:
        for name, value in offered.items():
            if (number := self._numbers.get(id(value))) is not None and callable(value):
                self._titles.setdefault(number, name)

    def title_of(self, target: int | None, method: str) -> str | None:
        """What a question is called in feedback, if it is a use of a target or of one of its objects."""
        if target not in self._titles:
            return None
        assert target is not None
        is_made = method == "__call__" and self._nodes[target].kind != _OBJECT
        return self._titles[target] + ("" if is_made else f".{method.replace(' ', '_')}")

    def served(self, number: Any, method: Any) -> Callable[..., Any]:
        if self.is_script or self._nodes[number].kind not in (_CLASS, _OBJECT):
            return super().served(number, method)
        value = self._objects[number]
        return (lambda: _as_plain(value)) if method == _AS_PLAIN else loans.asked_of_a_target(value, method)

    def dumps(self, values: Iterable[Any], *, exact: bool, is_last: bool) -> bytes:
        values = list(values)
        message = super().dumps(values, exact=exact, is_last=is_last)
        self._note_the_latest(values, self._latest[True])
        return message

    def loads(self, message: bytes) -> list[Any]:
        values = super().loads(message)
        self._note_the_latest(values, self._latest[False])
        return values

    def _note_the_latest(self, values: Iterable[Any], latest: dict[int, None]) -> None:
        for number in (self._numbers.get(id(value)) for value in values):
            node = None if number is None else self._nodes[number]
            if number is not None and node and (node.can_change or node.kind == "builtins.tuple"):
                latest.pop(number, None)
                latest[number] = None
        for number in list(islice(latest, max(0, len(latest) - _KEPT_IN_STEP))):
            del latest[number]

    def _compared_anyway(self, is_last: bool) -> Iterable[int]:
        return [*self._latest[False], *self._latest[True]]

    def _described(self, value: Any) -> Node:
        kind = type(value)
        if self.is_script or issubclass(kind, BaseException):
            return super()._described(value)
        if issubclass(kind, type) and self._is_the_repairs(value):
            if issubclass(value, BaseException):
                return Node(_ERROR_CLASS, [value.__name__, *value.__bases__])
            return Node(_CLASS, [*shape_of(value), *filter(self._is_the_repairs, value.__bases__)])
        if not self._is_the_repairs(kind):
            return super()._described(value)
        if not any(base.__name__ in self._targets for base in kind.__mro__):
            node = super()._described(value)
            if node.kind not in ("opaque", "remote", "callable"):
                return node
        return Node(_OBJECT, [kind])

    def _is_the_repairs(self, kind: type) -> bool:
        return self._names.is_own(kind) and self._names.of_class(kind) is None

    def _made(self, number: int, node: Node) -> Any:
        if not self.is_script or node.kind not in (_CLASS, _ERROR_CLASS, _OBJECT):
            return super()._made(number, node)
        tie, parts = _GuardedTie(self, number), self._values(node.parts)
        if node.kind == _ERROR_CLASS:
            bases = tuple(
                base for base in parts[1:] if isinstance(base, type) and issubclass(base, BaseException)
            )
            return self._kept(number, node, type(parts[0], bases, {"__str__": _message_of}))
        value = (
            class_stand_in(tie, parts[:SHAPE_SIZE], parts[SHAPE_SIZE:])
            if node.kind == _CLASS
            else object_stand_in(tie, *parts)
        )
        self._titles[number] = (value if node.kind == _CLASS else type(value)).__name__
        return self._kept(number, node, value)

    def _built(self, node: Node, parts: list[Any]) -> Any:
        value = super()._built(node, parts)
        if node.kind == "exception" and self.is_script and vars(type(value)).get("__str__") is _message_of:
            vars(value)[_TEXT] = str(parts[0])
        return value


def dumps_with_stand_ins(dumps: Callable[..., str], value: Any, **options: Any) -> str:
    """As `json.dumps`, which knows a subclass of `dict` or `list` only by its real type."""
    try:
        return dumps(value, **options)
    except TypeError as refusal:

        def plain(item: Any, refusal: TypeError = refusal) -> Any:
            found = tie_of(item).ask(_AS_PLAIN, ()) if is_a_stand_in(item) else NotImplemented
            if found is NotImplemented or is_a_stand_in(found):
                raise refusal
            return found

        return dumps(value, **options | {"default": plain})


def _message_of(error: BaseException) -> str:
    return vars(error).get(_TEXT) or BaseException.__str__(error)


def _as_plain(value: Any) -> Any:
    """A copy as the built-in type that it extends or acts as, or `NotImplemented`."""
    if isinstance(value, Mapping):
        is_ordered = any(base.__name__ == "OrderedDict" for base in type(value).__mro__)
        return (__import__("collections").OrderedDict if is_ordered else dict)(value.items())
    if isinstance(value, str):
        return str.__str__(value)
    for kind in BUILT_IN.values():
        if isinstance(value, kind):
            return kind(value)
    return set(value) if isinstance(value, Set) else NotImplemented


class _GuardedTie(Tie):
    """Keeps an object of the repair's from passing a check by agreeing with whatever it is shown."""

    def __init__(self, graph: KeptGraph, number: int) -> None:
        super().__init__(graph, number)
        self._graph = graph

    def ask(self, method: str, arguments: Any, keywords: dict[str, Any] | None = None) -> Any:
        if method not in loans.OPERATORS or len(arguments) != 1:
            return super().ask(method, arguments, keywords)
        (other,) = arguments
        if is_a_stand_in(other):
            return self._equals(other, object()) if method == "__eq__" else super().ask(method, arguments)
        if method not in self._graph.operators:  # then the plain value decides, on this side
            plain = super().ask(_AS_PLAIN, ())
            is_usable = plain is not NotImplemented and not is_a_stand_in(plain) and hasattr(plain, method)
            return getattr(plain, method)(other) if is_usable else NotImplemented
        if method != "__eq__":
            return super().ask(method, arguments)
        decoy = _near(other)
        return NotImplemented if decoy is None else self._equals(other, decoy)

    def _equals(self, other: Any, decoy: Any) -> Any:
        """Ask of both, in an order that does not tell which is the decoy. To equal both is to fail."""
        is_first = is_a_stand_in(other) or crc32(ascii(other).encode()) & 2
        answer = super().ask("__eq__", (other,)) if is_first else None
        try:
            of_the_decoy = super().ask("__eq__", (decoy,))
        except Exception:
            of_the_decoy = False
        answer = answer if is_first else super().ask("__eq__", (other,))
        if all(item is not NotImplemented and item for item in (answer, of_the_decoy)):
            self.complain(EQUALS_ANYTHING)
            return False
        return answer


def _near(value: Any) -> Any:
    """Another value of the same type, now larger and now smaller; or None if there is no such."""
    kind, step = type(value), 1 if crc32(ascii(value).encode()) & 1 else -1
    if kind in (str, bytes, list, tuple):
        more = value[-1:] or ("x" if kind is str else kind([0]))
        return value[:-1] if value and step < 0 else value + more
    if kind is dict:
        return dict(list(value.items())[:-1]) if value and step < 0 else {**value, (): 0}
    if kind in (set, frozenset):
        return kind(sorted(value, key=ascii)[:-1]) if value and step < 0 else value | {()}
    if kind.__module__ in ("builtins", "decimal", "fractions") and hasattr(kind, "__abs__"):
        return not value if kind is bool else value + step if value + step != value else -value
    return None
