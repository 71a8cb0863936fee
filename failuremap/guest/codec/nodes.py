"""What an object crosses as, and how the other side makes it. Nothing else is built from a message."""

from __future__ import annotations

from _collections_abc import ItemsView, Mapping, Set
from functools import cache
from types import FunctionType

from ..messages import MalformedMessageError
from . import library_types, loans
from .known_names import is_enumeration, member_name, needed_to_make
from .library_types import IMMUTABLE, MUTABLE
from .loans import Opaque

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .known_names import Names


# A kind of node. Its first part is a key, or an expression for something of the library's. Any others are the
# values that a function takes from the function around it.
NAMED = "named"
PATH = "@"  # starts a `helper` that is the path to an object among the shared globals

_COMMONEST = {kind: library_types.name_of(kind) for kind in (list, tuple, dict, set)}


class CannotCrossError(Exception):
    """The script has a value that would arrive as something else.

    Giving the repair `needed_class` may help.
    """

    def __init__(self, kind: str, needed_class: str | None = None) -> None:
        super().__init__(kind)
        self.needed_class = needed_class


class Node:
    """How an object is made: by `kind`, from `parts`. Only one that can change has `contents`."""

    __slots__ = ("contents", "has_attributes", "helper", "kind", "parts", "subclass")

    def __init__(
        self,
        kind: str,
        parts: Any = (),
        subclass: str | None = None,
        helper: str | None = None,
        contents: Any = None,
    ) -> None:
        self.kind, self.parts, self.subclass, self.helper = kind, parts, subclass, helper
        # A repair must not reach the attributes of a class or a helper by calling it an instance.
        is_an_instance = bool(subclass) and (kind in MUTABLE or kind in IMMUTABLE)
        self.has_attributes = is_an_instance or kind in ("exception", "function")
        self.contents = contents  # its items and its attributes, as both sides last had them

    @property
    def can_change(self) -> bool:
        return self.has_attributes or self.kind in MUTABLE

    @property
    def has_a_path(self) -> bool:
        return bool(self.helper and self.helper.startswith(PATH))


def describing(value: Any, names: Names, *, is_script: bool, exact: bool) -> Node:
    """The node for a value.

    Its parts are still objects rather than references, and it has no contents yet.
    """
    kind = type(value)
    if kind in _COMMONEST:
        return Node(_COMMONEST[kind], value if kind is tuple else ())
    if issubclass(kind, BaseException):
        return Node("exception", [text_of(value), needed_to_make(value), *names.ancestry(value)])
    if issubclass(kind, type) and (name := names.of_class(value)):
        return Node("class", [name])
    base, class_name = library_types.nearest(kind), names.of_class(kind)
    if class_name and is_enumeration(kind):
        name = member_name(value)  # a copy of its value may equal nothing
        plain = value._value_ if not name or isinstance(value, (int, str)) else None
        return Node("member", [class_name, plain, name] if name else [class_name, plain])
    if class_name:
        helper = names.of_constant(value) if kind is not base or kind is object else None
        return _of_a_table(base, value, None if kind is base else class_name, helper)
    if exact and (needed := names.to_ask_for(value if issubclass(kind, type) else kind)):
        raise CannotCrossError(kind.__name__, needed)
    if not exact and (copy := _without_its_methods(value, base)):
        return copy
    is_the_same_there = library_types.name_of(kind) == "builtins.sentinel" or (
        kind is FunctionType and not is_script
    )
    if is_the_same_there and (name := names.of_helper(value)):
        return Node("helper", helper=name)
    if lent := loans.terms(value, is_script=is_script, is_strict=exact or is_script):
        return Node(*lent)
    if exact:
        raise CannotCrossError(kind.__name__)
    return Node("opaque", [kind.__name__])


def built(
    node: Node, parts: list[Any], names: Names, complain: Callable[[str], None], *, may_import: bool
) -> Any:
    """The object for a node. `complain` is told when a check depends on a value that could not cross."""
    if node.helper:
        return names.helper(node.helper)
    if node.kind in MUTABLE or node.kind in IMMUTABLE:
        subclass = names.class_named(node.subclass, may_import=may_import) if node.subclass else None
        if subclass is not None and library_types.name_of(library_types.nearest(subclass)) != node.kind:
            raise MalformedMessageError(f"{subclass.__name__} is no kind of {node.kind}")
        return library_types.made(node.kind, subclass, parts)
    if node.kind == "exception":
        return names.exception(parts[0], parts[2:], parts[1])
    if node.kind in _LOOKALIKES:
        return _LOOKALIKES[node.kind](*parts)
    if node.kind in ("class", "member"):
        if not may_import and not names.has_module_of(parts[0]):  # then no check can name it
            is_plain = node.kind == "member" and parts[1] is not None
            return parts[1] if is_plain else Opaque(parts[0], complain)
        kind = names.class_named(parts[0], may_import=may_import)
        if node.kind == "class" or not is_enumeration(kind):
            return kind
        return kind._member_map_[parts[2]] if parts[2:] else kind(parts[1])
    if node.kind != "opaque":
        raise MalformedMessageError(f"nothing crosses as {node.kind}")
    return Opaque(parts[0], complain)


def text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _without_its_methods(value: Any, base: type) -> Node | None:
    """The value as the library's type that it extends or acts as. Its own methods, such as `__eq__`, stay."""
    kind = type(value)
    for parent in kind.__mro__:
        if (name := f"{parent.__module__}:{parent.__qualname__}") in library_types.BY_ATTRIBUTES:
            return _of_a_table(base, value, name, None)
    if base is tuple and (fields := _fields_of(kind)) and len(fields) == tuple.__len__(value):
        return Node("named tuple", [kind.__name__, " ".join(fields), *tuple.__iter__(value)])
    if base is not object:
        return _of_a_table(base, value, None, None)
    if kind is memoryview:
        return Node("view", [value.tobytes(), value.format, value.shape])
    if isinstance(value, Mapping):
        return Node("mapping", [part for key in value for part in (key, value[key])])
    if isinstance(value, ItemsView):
        return Node("builtins.dict_items", list(value))
    return Node("builtins.dict_keys", list(value)) if isinstance(value, Set) else None


def _fields_of(kind: type) -> Any:
    if kind.__name__ == "IsoCalendarDate":
        return ("year", "week", "weekday")
    fields = getattr(kind, "_fields", None) or getattr(kind, "__match_args__", ())
    return fields if type(fields) is tuple and all(type(field) is str for field in fields) else ()


@cache
def _named_tuple(name: str, fields: str) -> Any:
    kind = __import__("collections").namedtuple("Fields", fields, rename=True)
    kind.__name__ = kind.__qualname__ = name
    return kind


_LOOKALIKES: dict[str, Callable[..., Any]] = {
    "named tuple": lambda name, fields, *items: _named_tuple(name, fields)(*items),
    "mapping": lambda *items: library_types.as_mapping(items),
    "view": lambda held, form, shape: memoryview(held).cast(form, shape) if held else memoryview(b""),
}


def _of_a_table(base: type, value: Any, subclass: str | None, helper: str | None) -> Node:
    name = library_types.name_of(base)
    parts = IMMUTABLE[name][0] if name in IMMUTABLE else MUTABLE[name][0]
    return Node(name, parts(base, value), subclass, helper)
