"""What both sides know by name: the helpers that the repair is given, and some of the library's classes."""

from __future__ import annotations

import sys

from ..messages import MalformedMessageError
from . import library_types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_OWN = ""  # for a helper's module, which is `__main__` on one side and `repair` on the other
_GROUP = "BaseExceptionGroup"


class Names:
    """`module` is this side's globals, and `given` the names in it that the other side has too."""

    def __init__(self, module: dict[str, Any], given: Iterable[str]) -> None:
        self._module = module
        self._given = dict.fromkeys(given)
        self._member_values: dict[int, str] | None = None

    def of_helper(self, value: Any) -> str | None:
        return next((name for name in self._given if self._module.get(name) is value), None)

    def of_constant(self, value: Any) -> str | None:
        """The name of a helper, or `Class.MEMBER` for the value of a member of one."""
        if self._member_values is None:
            self._member_values = {
                id(member._value_): f"{name}.{key}"
                for name in self._given
                if isinstance(kind := self._module.get(name), type) and is_enumeration(kind)
                for key, member in vars(kind)["_member_map_"].items()
            }
        return self.of_helper(value) or self._member_values.get(id(value))

    def helper(self, name: str) -> Any:
        if "." in name:
            name, _, member = name.partition(".")
            members = _held_by(self.helper(name), "_member_map_") or {}
            if member not in members:
                raise MalformedMessageError(f"{name} has no member {member}")
            return members[member]._value_
        if name not in self._given or name not in self._module:
            raise MalformedMessageError(f"{name} is not among the helpers")
        return self._module[name]

    def of_class(self, kind: type) -> str | None:
        """The name by which the other side knows a class, or None.

        A class that a repair defines again is taken for the helper of that name.
        """
        name = self.of_helper(kind) or (kind.__qualname__ if self.is_own(kind) else None)
        if name and name.partition(".")[0] in self._given:
            return f"{_OWN}:{name}"
        if self.is_own(kind):
            return None
        is_known = library_types.nearest(kind) is kind or kind is bool or issubclass(kind, BaseException)
        name = f"{kind.__module__}:{kind.__qualname__}"
        return name if is_known or is_enumeration(kind) or name in library_types.BY_ATTRIBUTES else None

    def has_module_of(self, name: str) -> bool:
        """Whether the class is one that this side can have without importing what the other side chooses."""
        module, _, path = name.partition(":")
        is_listed = (
            _plain(module, path) in library_types.MUTABLE or _plain(module, path) in library_types.IMMUTABLE
        )
        return module == _OWN or module in sys.modules or is_listed or name in library_types.BY_ATTRIBUTES

    def to_ask_for(self, kind: type) -> str | None:
        """The name of a class of the script's that the repair could be given."""
        outermost = self._module.get(kind.__qualname__.partition(".")[0])
        wanted = outermost if "." in kind.__qualname__ and isinstance(outermost, type) else kind
        found = (name for name, value in self._module.items() if value is wanted and name not in self._given)
        return next(found, None) if self.is_own(kind) else None

    def class_named(self, name: str, *, may_import: bool) -> Any:
        """The class that `of_class` gives this name. Any other is refused, so a repair cannot reach it."""
        module, _, path = name.partition(":")
        first, *rest = path.split(".")
        plain = _plain(module, path)
        if plain in library_types.MUTABLE or plain in library_types.IMMUTABLE:
            return library_types.named(plain)
        if module != _OWN and (may_import or name in library_types.BY_ATTRIBUTES):
            __import__(module)
        kind = self.helper(first) if module == _OWN else _held_by(sys.modules.get(module), first)
        for step in rest:
            kind = _held_by(kind, step)
        if not isinstance(kind, type) or self.of_class(kind) is None:
            raise MalformedMessageError(f"{path} is no class that can cross")
        return kind

    def ancestry(self, error: BaseException) -> list[str]:
        return [
            f"{_OWN if self.is_own(kind) else kind.__module__}:{kind.__name__}"
            for kind in type(error).__mro__
        ]

    def exception(self, text: str, ancestry: list[str], arguments: Any) -> BaseException:
        """Rebuild an exception. If this side lacks its class, subclass those of its ancestors that it has."""
        known = list(map(self._exception_class, ancestry))
        bases = [kind for kind in known if kind]
        nearest = [kind for kind in bases if not any(kind in other.__mro__[1:] for other in bases)]
        name = ancestry[0].partition(":")[2]
        kind = known[0] or type(name, tuple(nearest), {"__str__": lambda _: str(text)})
        built_in: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
        error: BaseException = built_in.__new__(kind, *arguments)
        return error

    def _exception_class(self, name: str) -> type[BaseException] | None:
        module, _, attribute = name.partition(":")
        kind = self._module.get(attribute) if module == _OWN else _held_by(sys.modules.get(module), attribute)
        return kind if isinstance(kind, type) and issubclass(kind, BaseException) else None

    def is_own(self, kind: type) -> bool:
        return bool(kind.__module__ == self._module["__name__"])


def _held_by(owner: object, name: str) -> Any:
    """An attribute that is the owner's own, or None."""
    return getattr(owner, "__dict__", {}).get(name)


def _plain(module: str, path: str) -> str:
    return f"{module.partition('.')[0].lstrip('_')}.{path}"


def is_enumeration(kind: type) -> bool:
    return "enum" in sys.modules and issubclass(kind, sys.modules["enum"].Enum)


def member_name(member: Any) -> str | None:
    """The name under which its enumeration holds a member. An empty or a combined flag may have none."""
    name: str | None = member._name_
    return name if type(member)._member_map_.get(name) is member else None


def needed_to_make(error: Any) -> tuple[Any, ...]:
    """The arguments needed to create an exception. Only a group has any: others are filled in later."""
    is_group = any(kind.__name__ == _GROUP for kind in type(error).__mro__)
    return (error.message, error.exceptions) if is_group else ()
