"""The objects of one call between the two sides, with those that are lent and the globals that are shared.

Iterators and functions stay where they are, and the other side gets a stand-in. The graph then lasts as long
as that may be used.
"""

from __future__ import annotations

from _weakref import ref
from functools import partial

from ..codec import library_types, loans
from ..codec.library_types import IMMUTABLE, MUTABLE
from ..codec.nodes import CannotCrossError, Node
from ..codec.object_graph import UNBUILT, Graph, numbers_in
from ..messages import MalformedMessageError
from .awaiting import Bridge
from .stand_ins import MAKERS, Tie

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, Protocol

    from ..codec.known_names import Names
    from .shared_globals import SharedGlobals

    class Speaker(Protocol):
        """What a graph needs of its end of the dialogue."""

        is_script: bool
        names: Names

        @property
        def can_ask(self) -> bool: ...
        def ask(
            self, graph: CallGraph, target: int | None, method: str, arguments: Any, keywords: Any
        ) -> Any: ...
        def give_back(self, graph: CallGraph, number: int) -> None: ...
        def note(self, graph: CallGraph, value: Any) -> None: ...
        def complain_of(self, kind: str) -> None: ...


class CallGraph(Graph):
    """`number` is the call's. Its stand-ins and its bridge reach the other side through it."""

    def __init__(self, speaker: Speaker, number: int, shared: SharedGlobals | None) -> None:
        super().__init__(speaker.names, is_script=speaker.is_script)
        self.complain_of = speaker.complain_of
        self.number = number
        self.has_stand_ins = False
        self.is_abandoned = False
        self.is_due = False  # whether the next message must carry every change
        self._speaker = speaker
        self._shared = shared
        self._bridge: Bridge | None = None
        self._lent: dict[int, Sequence[str]] = {}  # with the methods that may be asked for
        self._borrowed: dict[int, ref[Any]] = {}  # held weakly, so that a stand-in can be dropped
        self._just_borrowed: list[Any] = []

    @property
    def can_ask(self) -> bool:
        return self._speaker.can_ask

    def ask(self, target: int | None, method: str, arguments: Any, keywords: Any) -> Any:
        return self._speaker.ask(self, target, method, arguments, keywords)

    def give_back(self, number: int) -> None:
        self._speaker.give_back(self, number)

    def note(self, value: Any) -> None:
        self._speaker.note(self, value)

    def bridge(self) -> Bridge:
        self._bridge = self._bridge or Bridge(self)
        self.has_stand_ins = True
        return self._bridge

    def abandon(self) -> None:
        self.is_abandoned = True
        if self._bridge:
            self._bridge.abandon()

    def lent(self, number: Any, method: Any) -> Any:
        if type(number) is not int or method not in self._lent.get(number, ()):
            raise MalformedMessageError("it asks for something that it was not lent")
        return self._objects[number]

    def served(self, number: Any, method: Any) -> Callable[..., Any]:
        """What answers the other side's question about a lent object."""
        return partial(loans.called, self.lent(number, method), method)

    def take_back(self, number: int) -> None:
        """Let go of an object whose stand-in the other side has dropped."""
        del self._lent[number], self._numbers[id(self._objects[number])]
        self._nodes[number].contents = self._objects[number] = None

    def has_borrowed(self, number: int) -> bool:
        return number in self._borrowed

    def dumps(self, values: Iterable[Any], *, exact: bool, is_last: bool) -> bytes:
        is_last, self.is_due = is_last or self.is_due, False
        return super().dumps(values, exact=exact, is_last=is_last)

    def _globals_to_send(self, known: int, seen: set[int], changes: list[Any]) -> list[Any]:
        """A flat list: place, value, place, value. The repair sends only those that it may set."""
        if not (shared := self._shared):
            return []
        writable = self._references(shared.flattened(are_writable=True))
        changes += self._walk(numbers_in(writable), known, seen, self._read_only)
        if not self.is_script:
            return writable
        first = len(self._objects)
        read_only = self._references(shared.flattened(are_writable=False))
        changes += self._walk(numbers_in(read_only), known, seen, ())
        self._read_only.update(range(first, len(self._objects)))
        return writable + read_only

    def _take_globals(self, references: list[Any]) -> None:
        if shared := self._shared:
            take = shared.take_from_the_repair if self.is_script else shared.take_from_the_script
            take(library_types.as_mapping(self._values(references)))
        self._just_borrowed.clear()  # the message's values hold them now

    def _described(self, value: Any) -> Node:
        node = self._among_globals(value, self._shared) if self._shared else super()._described(value)
        if node.kind in MAKERS:
            self.has_stand_ins = True
            self._lent[len(self._objects)] = loans.methods_of(node.kind, node.parts)
        return node

    def _among_globals(self, value: Any, shared: SharedGlobals) -> Node:
        """The node for a value, with its path if the repair has a copy of it."""
        path = shared.paths.get(id(value)) if self.is_script else None
        try:
            node = super()._described(value)
        except CannotCrossError as error:
            if not path or error.needed_class:
                raise
            return Node("helper", helper=path)
        if path and node.kind in ("function", "callable", "opaque"):
            return Node("helper", helper=path)
        if path and (node.kind in MUTABLE or node.kind in IMMUTABLE):
            node.helper = path
        elif node.helper in shared.names and node.kind != "helper":  # that name may have been bound again
            node.helper = None
        return node

    def _made(self, number: int, node: Node) -> Any:
        own = self._own_copy(node, self._shared) if self._shared and not self.is_script else UNBUILT
        if node.kind in MAKERS:
            self.has_stand_ins = True
            if not node.helper:
                return self._stand_in(number, node)
        return super()._made(number, node) if own is UNBUILT else self._kept(number, node, own)

    def _own_copy(self, node: Node, shared: SharedGlobals) -> Any:
        """The repair's copy of an object among the shared globals, or `UNBUILT`."""
        if not node.has_a_path:
            return UNBUILT
        path, node.helper = node.helper or "", None
        own = shared.originals.get(path, UNBUILT)
        if node.kind == "helper":
            return loans.Opaque(path, self.complain_of) if own is UNBUILT else own
        return own if library_types.name_of(library_types.nearest(type(own))) == node.kind else UNBUILT

    def _stand_in(self, number: int, node: Node) -> Any:
        if number in self._borrowed:
            return self._borrowed[number]()
        tie = Tie(self, number)
        value = MAKERS[node.kind](tie, *self._values(node.parts))
        identity = id(value)
        self._numbers[identity] = number
        if node.kind in ("function", "callable") or hasattr(value, "add_done_callback"):
            self._objects[number] = value
            return value
        # The script's loop closes what is dropped, and must be able to wait for that.
        is_closed_instead = node.kind == "coroutine" or (
            node.kind == "async generator" and tie.is_the_scripts
        )

        def dropped(_: object) -> None:
            del self._borrowed[number], self._numbers[identity]
            if not is_closed_instead:
                tie.drop()

        self._borrowed[number] = ref(value, dropped)
        self._just_borrowed.append(value)
        return value
