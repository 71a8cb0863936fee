"""The objects of one call, as JSON.

Both sides number the call's objects alike. A value is a JSON scalar, or `[n]` for object n. A message holds
values, a node for each object that is new, and the contents of those that have changed. So sharing is kept,
and an argument is changed in place.
"""

from __future__ import annotations

import json

from ..messages import MalformedMessageError
from . import attributes, library_types, nodes
from .library_types import MUTABLE
from .nodes import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable
    from typing import Any

    from .known_names import Names

_SCALARS = frozenset([type(None), bool, float, str])
_OPTIONAL_TEXT = (str, type(None))
_LONG = 1 << 63
_CHEAP_TO_COMPARE = 1_000  # items; in a larger graph, a step of an iterator carries only what it can reach
UNBUILT = object()
# ASCII escapes would join two lone surrogates into one character.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().decode


class Graph:
    """One side's objects. The script's side trusts nothing that it is sent."""

    def __init__(self, names: Names, *, is_script: bool = False) -> None:
        self.is_script = is_script
        # Is told of a type that could not cross, when a check has depended on it.
        self.complain_of: Callable[[str], None] = lambda kind: None
        self._names = names
        self._objects: list[Any] = []
        self._nodes: list[Node] = []
        self._numbers: dict[int, int] = {}  # by the object's id
        self._changeable: list[int] = []
        self._read_only: set[int] = set()  # the other side's changes to these are ignored
        self._size = 0
        self._exact = False

    def dumps(self, values: Iterable[Any], *, exact: bool, is_last: bool) -> bytes:
        """Encode values, and changes to known objects, as a message.

        With `exact`, a value that cannot cross is an error. A call's last message carries every change.
        """
        self._exact, known = exact, len(self._objects)
        roots = self._references(values)
        pending = [*self._compared_anyway(is_last), *numbers_in(roots)]
        seen: set[int] = set()
        changes = self._walk(pending, known, seen, self._read_only)
        shared = self._globals_to_send(known, seen, changes)
        new = [(n.kind, n.parts, n.subclass, n.helper, n.contents) for n in self._nodes[known:]]
        return _encode([roots, new, changes, *shared]).encode("utf-8", "surrogatepass")

    def loads(self, message: bytes) -> list[Any]:
        """Decode a message, and apply its changes.

        Raises `MalformedMessageError`; or what a type of the library's does, if it refuses a node's parts.
        """
        data, known = from_json(message), len(self._objects)
        if self.is_script and not _is_a_graph(data, known):
            raise MalformedMessageError("it is no graph of objects")
        roots, new, changes, *shared = data
        for fields in new:
            self._add(Node(*fields))
        self._objects += [UNBUILT] * len(new)
        changed = list(range(known, len(self._nodes)))
        for number, contents in changes:
            if number not in self._read_only and self._nodes[number].contents is not None:
                self._nodes[number].contents = contents
                changed.append(number)
        self._fill(changed[::-1])  # an object mostly comes before its parts
        values = self._values(roots)
        self._take_globals(shared)
        return values

    def _compared_anyway(self, is_last: bool) -> Iterable[int]:
        """The objects whose changes a message carries, even if its values do not reach them."""
        return self._changeable if is_last or self._size <= _CHEAP_TO_COMPARE else ()

    def _globals_to_send(self, known: int, seen: set[int], changes: list[Any]) -> list[Any]:
        """References that go with every message. Changes to what they reach are added to `changes`."""
        return []

    def _take_globals(self, references: list[Any]) -> None:
        """Use what the other side's `_globals_to_send` gave."""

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
                    pending += numbers_in(references)
        return changes

    def _add(self, node: Node) -> None:
        if node.can_change:
            self._changeable.append(len(self._nodes))
        self._nodes.append(node)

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
            self._add(self._described(value))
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
            if not node.can_change or (node.helper and not self.is_script):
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
        return (self.is_script and node.has_a_path) or repr(before) != repr(node.contents)

    def _fill(self, numbers: list[int]) -> None:
        """Set objects' attributes and then their items, since a key's hash may depend on attributes."""
        for number in numbers:
            node = self._nodes[number]
            self._size += node.can_change + len(node.contents[0] if node.contents else ())
            is_named_by_the_repair = node.helper and self.is_script and self._objects[number] is UNBUILT
            if is_named_by_the_repair or not node.can_change:
                node.contents = None
        for number in numbers:
            node, value = self._nodes[number], self._object([number])
            if node.contents and node.has_attributes:
                self._write(value, library_types.as_mapping(self._values(node.contents[1])))
        for number in numbers:
            node = self._nodes[number]
            if node.contents and node.kind in MUTABLE:
                items = self._values(node.contents[0])
                MUTABLE[node.kind][2](library_types.named(node.kind), self._objects[number], items)

    def _values(self, references: list[Any]) -> list[Any]:
        return [self._object(item) if type(item) is list else item for item in references]

    def _object(self, reference: list[Any]) -> Any:
        number = reference[0] if len(reference) == 1 else None
        if type(number) is not int or not 0 <= number < len(self._objects):
            raise MalformedMessageError("it refers to no object")
        value = self._objects[number]
        return self._made(number, self._nodes[number]) if value is UNBUILT else value

    def _made(self, number: int, node: Node) -> Any:
        return self._kept(number, node, self._built(node, self._values(node.parts)))

    def _kept(self, number: int, node: Node, value: Any) -> Any:
        self._objects[number] = value
        self._numbers.setdefault(id(value), number)
        if node.has_attributes and node.contents:  # it may be hashed before its turn comes
            plain = library_types.as_mapping(node.contents[1]).items()
            self._write(value, {name: item for name, item in plain if type(item) is not list})
        return value

    def _described(self, value: Any) -> Node:
        return nodes.describing(value, self._names, is_script=self.is_script, exact=self._exact)

    def _built(self, node: Node, parts: list[Any]) -> Any:
        return nodes.built(node, parts, self._names, self.complain_of, may_import=not self.is_script)

    def _write(self, value: Any, held: dict[str, Any]) -> None:
        attributes.write(value, held, trusted=not self.is_script)


def numbers_in(references: Iterable[Any]) -> list[int]:
    return [item[0] for item in references if type(item) is list]


def from_json(message: bytes) -> Any:
    try:
        return _decode(message.decode("utf-8", "surrogatepass"))
    except (ValueError, RecursionError):
        raise MalformedMessageError("it is not JSON") from None


def _is_a_graph(data: Any, known: int) -> bool:
    """Whether this is what `dumps` writes. `messages.checked` is too slow to look at every object."""
    if type(data) is not list or len(data) < 3 or not all(type(part) is list for part in data[:3]):
        return False
    new, changes = data[1:3]
    return all(map(_is_a_node, new)) and all(_is_a_change(change, known + len(new)) for change in changes)


def _is_a_node(fields: Any) -> bool:
    if type(fields) is not list or len(fields) != 5:
        return False
    kind, parts, subclass, helper, contents = fields
    has_names = type(kind) is str and type(subclass) in _OPTIONAL_TEXT and type(helper) in _OPTIONAL_TEXT
    return has_names and type(parts) is list and (contents is None or _is_contents(contents))


def _is_a_change(change: Any, count: int) -> bool:
    if type(change) is not list or len(change) != 2:
        return False
    number, contents = change
    return type(number) is int and 0 <= number < count and _is_contents(contents)


def _is_contents(contents: Any) -> bool:
    return type(contents) is list and len(contents) == 2 and type(contents[0]) is type(contents[1]) is list
