"""The objects of one call of `solve`, as JSON.

Both sides number the call's objects alike. A value is a JSON scalar, or `[n]` for object n. A message holds
values, a node for each object that is new, and the contents of those that have changed. So sharing is kept,
and an argument is changed in place. Iterators and functions stay where they are, and the other side gets a
stand-in; the graph then lasts as long as that may be used.
"""

from __future__ import annotations

import json
from _weakref import ref

from ..apart.shared_globals import PATH
from . import attributes, library_types, loans, nodes
from .library_types import IMMUTABLE, MUTABLE
from .loans import MAKERS, Opaque
from .nodes import CannotCrossError, Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Sequence
    from typing import Any

    from ..apart.awaiting import Bridge
    from ..apart.dialogue import Peer
    from ..apart.shared_globals import State

_SCALARS = frozenset([type(None), bool, float, str])
_LONG = 1 << 63
_CHEAP_TO_COMPARE = 1_000  # items; in a larger graph, a step of an iterator carries only what it can reach
_UNBUILT = object()
# ASCII escapes would join two lone surrogates into one character.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().decode


class Graph:
    def __init__(self, peer: Peer, number: int, state: State | None = None) -> None:
        self.number = number
        self.has_stand_ins = False
        self.is_abandoned = False
        self.is_due = False  # whether the next message must carry every change
        self.bridge: Bridge | None = None
        self._peer = peer
        self._state = state
        self._guarded: set[int] = set()  # the script's globals, which the repair may only read
        self._objects: list[Any] = []
        self._nodes: list[Node] = []
        self._numbers: dict[int, int] = {}
        self._changeable: list[int] = []
        self._lent: dict[int, Sequence[str]] = {}  # with the methods that may be asked for
        self._borrowed: dict[int, ref[Any]] = {}  # held weakly, so that a stand-in can be dropped
        self._just_borrowed: list[Any] = []
        self._size = 0
        self._exact = False

    def lent(self, number: Any, method: Any) -> Any:
        if type(number) is not int or method not in self._lent.get(number, ()):
            raise ValueError("it asks for something that it was not lent")
        return self._objects[number]

    def take_back(self, number: int) -> None:
        """Let go of an object whose stand-in the other side has dropped."""
        del self._lent[number], self._numbers[id(self._objects[number])]
        self._nodes[number].contents = self._objects[number] = None

    def has_borrowed(self, number: int) -> bool:
        return number in self._borrowed

    def dumps(self, values: Iterable[Any], *, exact: bool, is_last: bool) -> bytes:
        """Encode values, and changes to known objects, as a message.

        With `exact`, a value that cannot cross is an error. A call's last message carries every change.
        """
        self._exact, known = exact, len(self._objects)
        roots = self._references(values)
        is_whole, self.is_due = is_last or self.is_due or self._size <= _CHEAP_TO_COMPARE, False
        pending = [*(self._changeable if is_whole else ()), *_numbers_in(roots)]
        seen: set[int] = set()
        changes, places = self._walk(pending, known, seen, self._guarded), []
        for is_writable in (True, False) if self._state else ():
            first = len(self._objects)
            references = self._references(self._places(is_writable=is_writable))
            places += references
            changes += self._walk(_numbers_in(references), known, seen, self._guarded if is_writable else ())
            self._guarded.update(() if is_writable else range(first, len(self._objects)))
        new = [(n.kind, n.parts, n.subclass, n.helper, n.contents) for n in self._nodes[known:]]
        return _encode([roots, new, changes, *places]).encode("utf-8", "surrogatepass")

    def loads(self, message: bytes) -> list[Any]:
        """Decode a message, and apply its changes. A malformed one may raise any exception."""
        roots, new, changes, *places = _decode(message.decode("utf-8", "surrogatepass"))
        known = len(self._objects)
        for fields in new:
            self._add(Node(*fields))
        self._objects += [_UNBUILT] * len(new)
        changed = list(range(known, len(self._nodes)))
        for number, contents in changes:
            if number >= 0 and number not in self._guarded and self._nodes[number].contents is not None:
                self._nodes[number].contents = contents
                changed.append(number)
        self._fill(changed[::-1])  # an object mostly comes before its parts
        values = self._values(roots)
        if state := self._state:
            take = state.take_from_the_repair if self._peer.is_script else state.take_from_the_script
            take(library_types.as_mapping(self._values(places)))
        self._just_borrowed.clear()
        return values

    def _walk(self, pending: list[int], known: int, seen: set[int], skipped: Container[int]) -> list[Any]:
        """Update the nodes of all that these objects reach. Returns the changes to the first `known` ones."""
        changes = []
        for number in pending:  # it grows as objects refer to more
            if number not in seen and number not in skipped:
                seen.add(number)
                if self._take_apart(number, is_new=number >= known):
                    changes.append((number, self._nodes[number].contents))
                node = self._nodes[number]
                for references in (node.parts, *(node.contents or ())):
                    pending += _numbers_in(references)
        return changes

    def _places(self, *, is_writable: bool) -> list[Any]:
        """The globals that this side sends, as a flat list: place, value, place, value."""
        if not self._state or not (is_writable or self._peer.is_script):
            return []
        held = self._state.read().items()
        return [part for pair in held if self._state.is_writable(pair[0]) is is_writable for part in pair]

    def _add(self, node: Node) -> None:
        if node.can_change:
            self._changeable.append(len(self._nodes))
        self._nodes.append(node)
        self.has_stand_ins |= node.kind in MAKERS

    def _references(self, values: Iterable[Any]) -> list[Any]:
        return [
            value
            if type(value) in _SCALARS or (type(value) is int and -_LONG < value < _LONG)
            else [self._number(value)]
            for value in values
        ]

    def _number(self, value: Any) -> int:
        number = self._numbers.get(id(value))
        if number is None:
            node = self._among_globals(value, self._state) if self._state else self._described(value)
            if node.kind in MAKERS:
                self._lent[len(self._objects)] = loans.methods_of(node.kind, node.parts)
            self._add(node)
            number = self._numbers[id(value)] = len(self._objects)
            self._objects.append(value)
        return number

    def _take_apart(self, number: int, *, is_new: bool) -> bool:
        """Update an object's node. Returns whether the other side has the object, and it has changed."""
        value, node = self._objects[number], self._nodes[number]
        if is_new:
            node.parts = self._references(node.parts)
            self._size += node.can_change
            # The script's helpers are its own: a repair may name one, but says nothing of its contents.
            if not node.can_change or (node.helper and not self._peer.is_script):
                return False
        elif node.contents is None:
            return False
        items = MUTABLE[node.kind][1](library_types.named(node.kind), value) if node.kind in MUTABLE else ()
        before = node.contents
        node.contents = [
            self._references(items),
            self._references(attributes.read(value)) if node.has_attributes else [],
        ]
        self._size += len(node.contents[0]) - len(before[0] if before else ())
        if is_new:
            return False
        # Another call may have changed the repair's copy of a global. To `==`, 1 and True are alike.
        return (self._peer.is_script and _has_a_path(node)) or repr(before) != repr(node.contents)

    def _fill(self, numbers: list[int]) -> None:
        """Set objects' attributes and then their items, since a key's hash may depend on attributes."""
        for number in numbers:
            node = self._nodes[number]
            self._size += node.can_change + len(node.contents[0] if node.contents else ())
            is_named_by_the_repair = (
                node.helper and self._peer.is_script and self._objects[number] is _UNBUILT
            )
            if is_named_by_the_repair or not node.can_change:
                node.contents = None
        for number in numbers:
            node, value = self._nodes[number], self._object(number)
            if node.contents and node.has_attributes:
                self._write(value, library_types.as_mapping(self._values(node.contents[1])))
        for number in numbers:
            node = self._nodes[number]
            if node.contents and node.kind in MUTABLE:
                items = self._values(node.contents[0])
                MUTABLE[node.kind][2](library_types.named(node.kind), self._objects[number], items)

    def _values(self, references: list[Any]) -> list[Any]:
        return [self._object(*item) if type(item) is list else item for item in references]

    def _object(self, number: int) -> Any:
        if self._objects[number] is _UNBUILT:
            node = self._nodes[number]
            value = self._own_copy(node) if self._state and not self._peer.is_script else _UNBUILT
            if node.kind in MAKERS and not node.helper:
                return self._stand_in(number, node)
            if value is _UNBUILT:
                value = self._built(node, self._values(node.parts))
            self._objects[number] = value
            self._numbers.setdefault(id(value), number)
            if node.has_attributes and node.contents:  # it may be hashed before its turn comes
                plain = library_types.as_mapping(node.contents[1]).items()
                self._write(value, {name: item for name, item in plain if type(item) is not list})
        return self._objects[number]

    def _stand_in(self, number: int, node: Node) -> Any:
        if number in self._borrowed:
            return self._borrowed[number]()
        tie = loans.Tie(self._peer, self, number)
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

    def _among_globals(self, value: Any, state: State) -> Node:
        """The node for a value, with its path if the repair has a copy of it."""
        path = state.paths.get(id(value)) if self._peer.is_script else None
        try:
            node = self._described(value)
        except CannotCrossError as error:
            if not path or error.needed_class:
                raise
            return Node("helper", helper=path)
        if path and node.kind in ("function", "callable", "opaque"):
            return Node("helper", helper=path)
        if path and (node.kind in MUTABLE or node.kind in IMMUTABLE):
            node.helper = path
        elif node.helper in state.names and node.kind != "helper":  # that name may have been bound again
            node.helper = None
        return node

    def _own_copy(self, node: Node) -> Any:
        if not self._state or not _has_a_path(node):
            return _UNBUILT
        path, node.helper = node.helper or "", None
        own = self._state.originals.get(path, _UNBUILT)
        if node.kind == "helper":
            return Opaque(path, self._peer.complain_of) if own is _UNBUILT else own
        return own if library_types.name_of(library_types.nearest(type(own))) == node.kind else _UNBUILT

    def _described(self, value: Any) -> Node:
        return nodes.describing(value, self._peer, exact=self._exact)

    def _built(self, node: Node, parts: list[Any]) -> Any:
        return nodes.built(node, parts, self._peer)

    def _write(self, value: Any, held: dict[str, Any]) -> None:
        attributes.write(value, held, trusted=not self._peer.is_script)


def _has_a_path(node: Node) -> bool:
    return bool(node.helper and node.helper.startswith(PATH))


def _numbers_in(references: Iterable[Any]) -> list[int]:
    return [item[0] for item in references if type(item) is list]
