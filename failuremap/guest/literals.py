"""Values as Python expressions, which make them again wherever the record's helpers are defined."""

from __future__ import annotations

import builtins
import keyword
import math
import sys

from .codec import library_types
from .codec.known_names import is_enumeration
from .sameness import alike
from .value_parts import attributes_of, is_an_iterator, peeked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

LAMBDA_TEXT = "__fmap_text__"  # the attribute in which a script's lambda keeps its own source
_BY_REPR = frozenset([type(None), bool, int, str, bytes, range, bytearray])
_LONGEST_ITERATOR = 1_000


class UnwritableError(Exception):
    pass


class Writer:
    """Writes values as expressions over `names`, the helpers' globals from this run or another."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names

    def arguments(self, values: Iterable[Any], keywords: tuple[str, ...]) -> str:
        """The values as the arguments of a call. The last ones are passed by these keywords."""
        texts = list(map(self.expression, values))
        first = len(texts) - len(keywords)
        return ", ".join([*texts[:first], *map("{}={}".format, keywords, texts[first:])])

    def expression(self, value: Any) -> str:
        try:
            return self._text(value)
        except Exception as error:  # a cycle, an integer with too many digits, or a class's own code
            raise UnwritableError(type(value).__name__) from error

    def _text(self, value: Any) -> str:
        kind = type(value)
        if kind in _BY_REPR or (kind is float and math.isfinite(value)):
            return repr(value)
        if kind in (list, tuple) and _BY_REPR.issuperset(map(type, value)):
            return repr(value)
        if kind is list:
            return f"[{self._listed(value)}]"
        if kind is tuple:
            return f"({self._listed(value)}{',' * (len(value) == 1)})"
        if kind is dict:
            return (
                "{" + ", ".join(f"{self._text(key)}: {self._text(item)}" for key, item in value.items()) + "}"
            )
        if kind in (set, frozenset):
            members = "{" + ", ".join(sorted(map(self._text, value))) + "}" if value else ""
            return members if kind is set and value else f"{kind.__name__}({members})"
        if kind in (float, complex):
            return f"{kind.__name__}({str(value)!r})"
        if is_enumeration(kind):
            return self._member(value)
        if callable(value) or kind is object:
            return getattr(value, LAMBDA_TEXT, None) or self._name(value)
        if is_an_iterator(value):
            return self._iterator(value)
        return self._constructed(value)

    def _listed(self, values: Iterable[Any]) -> str:
        return ", ".join(map(self._text, values))

    def _member(self, value: Any) -> str:
        """By its name, since its value may equal nothing else. A combined or empty flag has only a value."""
        kind, name = type(value), value._name_
        if kind.__members__.get(name) is not value:
            return f"{self._name(kind)}({self._text(value._value_)})"
        is_an_attribute = (
            name.isidentifier() and not keyword.iskeyword(name) and name not in ("name", "value")
        )
        return self._name(kind) + (f".{name}" if is_an_attribute else f"[{name!r}]")

    def _iterator(self, value: Any) -> str:
        items = peeked(value, _LONGEST_ITERATOR)
        if len(items) == _LONGEST_ITERATOR:
            raise UnwritableError
        return f"iter([{self._listed(items)}])"

    def _constructed(self, value: Any) -> str:
        """Write the value as a call of its class, with the first likely arguments that really rebuild it."""
        kind = type(value)
        for parts, keywords in _likely_arguments(value):
            try:
                if alike(value, kind(*parts, **keywords)):
                    return (
                        f"{self._name(kind)}({self.arguments([*parts, *keywords.values()], tuple(keywords))})"
                    )
            except Exception:
                continue
        raise UnwritableError

    def _name(self, value: Any) -> str:
        for scope in (self._names, vars(builtins)):
            for name, held in scope.items():
                if held is value and not name.startswith("__"):
                    return name
        owner = getattr(value, "__objclass__", value)
        module, path = owner.__module__.partition(".")[0].lstrip("_"), value.__qualname__
        found = sys.modules[module]
        for step in path.split("."):
            found = getattr(found, step)
        if found is not value or module in ("main__", "repair"):
            raise UnwritableError
        if module == "builtins":
            return str(path)
        is_imported = self._names.get(module) is sys.modules[module]
        return f"{module}.{path}" if is_imported else f"__import__({module!r}).{path}"


def _likely_arguments(value: Any) -> Iterable[tuple[list[Any], dict[str, Any]]]:
    base = library_types.nearest(type(value))
    name = library_types.name_of(base)
    if base is object:
        fields = attributes_of(value)
        yield list(fields.values()), {}
        yield [], fields
    elif name in ("datetime.datetime", "datetime.time"):
        *parts, zone, fold = library_types.IMMUTABLE[name][0](base, value)
        while len(parts) > 3 and not parts[-1]:
            parts.pop()
        yield parts, {key: item for key, item in {"tzinfo": zone, "fold": fold}.items() if item}
    elif name == "collections.deque":
        yield [list(value), *([] if value.maxlen is None else [value.maxlen])], {}
    elif name == "types.SimpleNamespace":
        yield [], dict(vars(value))
    elif name in library_types.MUTABLE:
        yield (
            [
                *library_types.MUTABLE[name][0](base, value),
                dict(value) if isinstance(value, dict) else list(value),
            ],
            {},
        )
    else:
        yield list(library_types.IMMUTABLE[name][0](base, value)), {}
