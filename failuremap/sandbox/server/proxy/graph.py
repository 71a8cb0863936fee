"""The objects of one call of `solve`, as JSON.

Both sides number the call's objects alike. A value is a JSON scalar, or `[n]` for object n. A message holds
values, a node for each object that is new, and the contents of those that have changed. So sharing is kept,
and an argument is changed in place. Iterators and functions stay where they are, and the other side gets a
stand-in; the graph then lasts as long as that may be used.
"""

from __future__ import annotations

import json
from _weakref import ref

from . import attributes, kinds, loans, nodes, stand_ins
from .kinds import MUTABLE
from .nodes import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from .bridge import Bridge
    from .peer import Peer

_SCALARS = frozenset([type(None), bool, float, str])
_LONG = 1 << 63
_CHEAP_TO_COMPARE = 1_000  # items; in a larger graph, a step of an iterator carries only what it can reach
_UNBUILT = object()
# ASCII escapes would join two lone surrogates into one character.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().decode


class Graph:
    def __init__(self, peer: Peer, number: int) -> None:
        self.number = number
        self.has_stand_ins = False
        self.is_abandoned = False
        self.is_due = False  # whether the next message must carry every change
        self.bridge: Bridge | None = None
        self._peer = peer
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
        changes = []
        for number in pending:  # it grows as objects refer to more
            if number not in seen:
                seen.add(number)
                if self._take_apart(number, is_new=number >= known):
                    changes.append((number, self._nodes[number].contents))
                node = self._nodes[number]
                for references in (node.parts, *(node.contents or ())):
                    pending += _numbers_in(references)
        new = [(n.kind, n.parts, n.subclass, n.helper, n.contents) for n in self._nodes[known:]]
        return _encode([roots, new, changes]).encode("utf-8", "surrogatepass")

    def loads(self, message: bytes) -> list[Any]:
        """Decode a message, and apply its changes. A malformed one may raise any exception."""
        roots, new, changes = _decode(message.decode("utf-8", "surrogatepass"))
        known = len(self._objects)
        for fields in new:
            self._add(Node(*fields))
        self._objects += [_UNBUILT] * len(new)
        changed = list(range(known, len(self._nodes)))
        for number, contents in changes:
            if self._nodes[number].contents is not None:
                self._nodes[number].contents = contents
                changed.append(number)
        self._fill(changed[::-1])  # an object mostly comes before its parts
        values = self._values(roots)
        self._just_borrowed.clear()
        return values

    def _add(self, node: Node) -> None:
        if node.can_change:
            self._changeable.append(len(self._nodes))
        self._nodes.append(node)
        self.has_stand_ins |= node.kind in stand_ins.MAKERS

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
            node = self._described(value)
            if node.kind in stand_ins.MAKERS:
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
        items = MUTABLE[node.kind][1](kinds.named(node.kind), value) if node.kind in MUTABLE else ()
        before = node.contents
        node.contents = [
            self._references(items),
            self._references(attributes.read(value)) if node.has_attributes else [],
        ]
        self._size += len(node.contents[0]) - len(before[0] if before else ())
        return not is_new and repr(before) != repr(node.contents)  # to `==`, 1 and True are alike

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
                self._write(value, kinds.as_mapping(self._values(node.contents[1])))
        for number in numbers:
            node = self._nodes[number]
            if node.contents and node.kind in MUTABLE:
                items = self._values(node.contents[0])
                MUTABLE[node.kind][2](kinds.named(node.kind), self._objects[number], items)

    def _values(self, references: list[Any]) -> list[Any]:
        return [self._object(*item) if type(item) is list else item for item in references]

    def _object(self, number: int) -> Any:
        if self._objects[number] is _UNBUILT:
            node = self._nodes[number]
            if node.kind in stand_ins.MAKERS and not node.helper:
                return self._stand_in(number, node)
            value = self._objects[number] = self._built(node, self._values(node.parts))
            self._numbers.setdefault(id(value), number)
            if node.has_attributes and node.contents:  # it may be hashed before its turn comes
                plain = kinds.as_mapping(node.contents[1]).items()
                self._write(value, {name: item for name, item in plain if type(item) is not list})
        return self._objects[number]

    def _stand_in(self, number: int, node: Node) -> Any:
        if number in self._borrowed:
            return self._borrowed[number]()
        tie = loans.Tie(self._peer, self, number)
        value = stand_ins.MAKERS[node.kind](tie, *self._values(node.parts))
        self._numbers[identity := id(value)] = number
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

    def _described(self, value: Any) -> Node:
        return nodes.describing(value, self._peer, exact=self._exact)

    def _built(self, node: Node, parts: list[Any]) -> Any:
        return nodes.built(node, parts, self._peer)

    def _write(self, value: Any, held: dict[str, Any]) -> None:
        attributes.write(value, held, trusted=not self._peer.is_script)


def _numbers_in(references: Iterable[Any]) -> list[int]:
    return [item[0] for item in references if type(item) is list]
