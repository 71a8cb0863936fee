"""The values of one call in the grader's codec. None of the user's code runs, so the tests are undisturbed.

A class or a function is written as a key, and `references` says where its source is.
"""

from __future__ import annotations

import json
import sys
import sysconfig
from collections import defaultdict
from types import FunctionType

from ...guest.codec import loans
from ...guest.codec.known_names import Names
from ...guest.codec.nodes import NAMED, CannotCrossError, Node
from ...guest.codec.object_graph import Graph
from ...guest.literals import UnwritableError, Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_LARGEST = 1 << 18  # bytes of a message
_TOO_LARGE = "more than 256 KiB of data"
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


class _Sources(Names):
    def __init__(self, module: dict[str, Any]) -> None:
        super().__init__({"__name__": None}, ())
        self.references: dict[str, dict[str, Any]] = {}
        self._home = module

    def is_the_users(self, value: Any) -> bool:
        """Whether it is defined in the function's own package, or anywhere but in an installed library."""
        name, path = str(value.__module__), _globals_of(value).get("__file__") or ""
        is_installed = path.startswith(_LIBRARIES) or "site-packages" in path
        is_in_the_package = name.partition(".")[0] == self._home["__name__"].partition(".")[0]
        return path.endswith(".py") and (is_in_the_package or not is_installed)

    def of_class(self, kind: type) -> str | None:
        return self.key_of(kind) if self.is_the_users(kind) else super().of_class(kind)

    def of_sentinel(self, value: object) -> str | None:
        name = _name_in(self._home, value)
        return name and self._refer(self._home, {"name": name})

    def key_of(self, value: Any) -> str:
        module, path = _globals_of(value), value.__qualname__
        outermost = module.get(path.partition(".")[0])
        if "." in path and "<" not in path and isinstance(outermost, type):
            return self._refer(module, {"name": path})
        if name := _name_in(module, value):
            return self._refer(module, {"name": name})
        free = value.__code__.co_freevars if type(value) is FunctionType else ()
        return self._refer(module, {"name": path, "is_local": True, "at": _position(value), "free": free})

    def _refer(self, module: dict[str, Any], reference: dict[str, Any]) -> str:
        key = ":".join(map(str, [module["__name__"], reference["name"], *reference.get("at", ())]))
        self.references[key] = {"file": module["__file__"], **reference}
        return key


class Snapshots(Graph):
    """Encodes one call in two snapshots: the arguments, and then the result with any changes to them."""

    def __init__(self, module: dict[str, Any]) -> None:
        self.sources = _Sources(module)
        super().__init__(self.sources)
        self._is_outcome = False
        self._frozen: set[int] = set()  # the numbers of the nodes that no later change reaches
        self._marks: list[object] = []
        self._identities: dict[int, int] = {}  # numbers by id, for those arguments' objects with no `__eq__`

    def take(self, values: Iterable[Any]) -> str:
        """Raises `CannotCrossError`."""
        message = self.dumps(values, exact=True, is_last=True).decode("utf-8", "surrogatepass")
        if self._frozen:  # the codec takes these for nodes that it has sent already
            roots, new, changes = json.loads(message)
            nodes = self._nodes[min(self._frozen) : max(self._frozen) + 1]
            new[:0] = [(n.kind, n.parts, n.subclass, n.helper, n.contents) for n in nodes]
            message = json.dumps([roots, new, changes], ensure_ascii=False, separators=(",", ":"))
        if not self._is_outcome:
            self._keep_identities(range(len(self._objects)))
        self._is_outcome = True
        if len(message.encode("utf-8", "surrogatepass")) > _LARGEST:
            raise CannotCrossError(_TOO_LARGE)
        return message

    def frozen(self, item: Any, *, is_an_argument: bool) -> Any:
        """A mark that the outcome writes as the item is now. Raises `CannotCrossError`.

        Its parts get nodes of their own, except for an argument's object that is known by its identity.
        """
        first = number = len(self._objects)
        usual, self._numbers = self._numbers, self._identities
        try:
            (reference,) = self._references([item])
            while number < len(self._objects):  # it grows as objects refer to more
                self._take_apart(number, is_new=True)
                number += 1
        finally:
            for value in self._objects[first:]:
                self._numbers.pop(id(value), None)
            self._numbers = usual
        self._frozen.update(range(first, number))
        if is_an_argument:
            self._keep_identities(range(first, number))
        if self._size > _LARGEST:
            raise CannotCrossError(_TOO_LARGE)
        if type(reference) is not list:
            return item
        self._marks.append(mark := object())
        self._numbers[id(mark)] = reference[0]
        return mark

    def _keep_identities(self, numbers: range) -> None:
        for number in numbers:
            kind: Any = type(value := self._objects[number])
            if kind.__eq__ is object.__eq__:
                self._identities[id(value)] = self._numbers[id(value)] = number

    def _take_apart(self, number: int, *, is_new: bool) -> bool:
        return number not in self._frozen and super()._take_apart(number, is_new=is_new)

    def _described(self, value: Any) -> Node:
        kind = type(value)
        if kind is defaultdict and self._is_outcome:  # no comparison looks at its factory
            return Node("collections.defaultdict", [None])
        if kind is object and (key := self.sources.of_sentinel(value)):
            return Node(NAMED, [key])
        if kind is FunctionType and self.sources.is_the_users(value) and not self._is_outcome:
            key = self.sources.key_of(value)
            cells = value.__closure__ if self.sources.references[key].get("free") else None
            return Node(NAMED, [key, *(cell.cell_contents for cell in cells or ())])
        try:
            node = super()._described(value)
        except CannotCrossError as error:
            raise CannotCrossError(f"a value of the type {kind.__module__}.{error}") from None
        if node.kind not in loans.KINDS:
            return node
        try:
            if callable(value) and not self.sources.is_the_users(value):
                return Node(NAMED, [Writer({}).expression(value)])
        except (UnwritableError, AttributeError):
            pass
        raise CannotCrossError(
            "a function with no source" if callable(value) else "an iterator inside a value"
        )


def _globals_of(value: Any) -> dict[str, Any]:
    return getattr(sys.modules.get(value.__module__), "__dict__", None) or getattr(value, "__globals__", {})


def _name_in(module: dict[str, Any], value: Any) -> str | None:
    """A name under which the module holds the value, or None. The value's own name is preferred."""
    names = [name for name, held in list(module.items()) if held is value and name.isidentifier()]
    return min(names, key=lambda name: name != getattr(value, "__name__", ""), default=None)


def _position(value: Any) -> list[int]:
    """A function's first line; and from Python 3.11, a line and a column within its body."""
    if not hasattr(value, "__code__"):
        return []
    spans: Any = getattr(value.__code__, "co_positions", list)()
    inside = [[line, start] for line, _, start, end in spans if end and end != start]
    return [value.__code__.co_firstlineno, *(inside[0] if inside else ())]
