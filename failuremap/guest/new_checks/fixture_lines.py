"""Values as the lines that a person would write to make them, with their sharing and their cycles."""

from __future__ import annotations

import inspect
import re
from collections import Counter
from contextlib import suppress
from itertools import count

from ..codec import library_types
from ..codec.known_names import is_enumeration
from ..literals import UnwritableError, Writer
from ..sameness import alike
from ..value_parts import ATOMS, attributes_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Iterator
    from typing import Any

_LONGEST_INLINE = 200
_LONGEST_DECIMAL = 9_000  # bits; Python refuses to read much longer decimal numbers
_BY_STATE = ("io.StringIO", "io.BytesIO", "random.Random")
_FILLED_BY: dict[type, str] = {list: "extend", dict: "update", set: "update"}
_IMPORTED = re.compile(r"__import__\('(\w+)'\)")


class _NotYetError(Exception):
    """The value holds an object whose line is still to come."""


class Page:
    """The lines that come before one check. Each is run in `scope` as it is written.

    No variable gets a name that is `taken`, and no import one of the `not_modules`.
    """

    def __init__(self, scope: dict[str, Any], taken: Iterable[str], not_modules: Iterable[str]) -> None:
        self.scope = dict(scope)
        self.known: dict[int, str] = {}  # the expression for each of the user's classes and functions
        self.lines: tuple[str, ...] = ()
        self.imports: set[str] = set()
        self._taken, self._not_modules = frozenset(taken), frozenset(not_modules)
        self._variables: set[str] = set()

    def add(self, line: str) -> None:
        exec(line, self.scope)
        self.lines += (line,)

    def variable(self, word: str, *, numbered: bool = True) -> str:
        offers = (f"{word}{n or ''}" for n in count(int(numbered)))
        name = next(name for name in offers if name not in self._taken and name not in self._variables)
        self._variables.add(name)
        return name

    def module(self, name: str) -> str:
        """An expression for a module: its name, once imported, or `__import__(...)` if that name is taken."""
        if name in self._not_modules or name in self._variables - self.imports:
            return f"__import__({name!r})"
        self.imports.add(name)
        self._variables.add(name)
        self.scope[name] = __import__(name)
        return name


class Fixtures(Writer):
    """Writes arguments as Python. Given `variables` for the arguments' objects, it writes expected values.

    A new object in an expected value has a variable that starts with `_`, so `like` knows it is no argument.
    """

    def __init__(
        self, page: Page, variables: dict[int, str] | None = None, *, keeps_types: bool = False
    ) -> None:
        super().__init__({})
        self.variables = dict(variables or {})
        self._page, self._keeps_types = page, keeps_types
        self._is_expected = variables is not None
        self._inline: dict[int, str] = {}
        self._waiting: set[int] = set()

    def written(self, values: list[Any]) -> list[str]:
        """An expression for each value. Any lines that those need are added to the page first."""
        try:
            return self._written(values)
        except UnwritableError:
            raise
        except Exception as error:
            raise UnwritableError(f"{type(error).__name__}: {error}") from error

    def _written(self, values: list[Any]) -> list[str]:
        order, shared, in_a_cycle = self._survey(values)
        named = [
            value
            for value in order
            if has_attributes(value)
            or _base_name(value) in _BY_STATE
            or id(value) in in_a_cycle
            or (id(value) in shared and type(value).__hash__ is None and not self._is_expected)
        ]
        self._waiting = set(map(id, named))
        unfinished = []
        for value in named:
            if not self._is_inlined(value, id(value) in shared) and not self._declare(value):
                unfinished.append(value)
            self._waiting.discard(id(value))
        for value in unfinished:
            self._finish(value)
        return list(map(self._text, values))

    def _survey(self, values: list[Any]) -> tuple[list[Any], set[int], set[int]]:
        """All objects, each after its parts; the ids of those held twice; and of those that close a cycle."""
        order, holders, in_a_cycle, open_ones = [], Counter[int](), set(), set()
        stack: list[tuple[Any, Iterator[Any]]] = [(None, iter(values))]
        while stack:
            holder, parts = stack[-1]
            for part in parts:
                if type(part) in ATOMS or id(part) in self.variables or id(part) in self._page.known:
                    continue
                if type(part) in _FILLED_BY and not part and has_attributes(holder):
                    continue  # a default such as `children=[]` is shared only by accident
                holders[id(part)] += 1
                if id(part) in open_ones:
                    in_a_cycle.add(id(part))
                elif holders[id(part)] == 1:
                    open_ones.add(id(part))
                    stack.append((part, iter(parts_of(part))))
                    break
            else:
                open_ones.discard(id(stack.pop()[0]))
                order.append(holder)
        return order[:-1], {number for number, times in holders.items() if times > 1}, in_a_cycle

    def _is_inlined(self, value: Any, is_shared: bool) -> bool:
        """Whether one short call of its class makes it, and nothing depends on which object it is."""
        kind: Any = type(value)
        is_a_value = kind.__eq__ is not object.__eq__
        can_be_copied = (is_a_value and kind.__hash__) if is_shared else (is_a_value or self._is_expected)
        if _base_name(value) != "builtins.object" or not can_be_copied:
            return False
        with suppress(Exception):
            text = self._call_of_its_class(value)
            is_alone = not set(re.findall(r"\w+", text)).intersection(self.variables.values())
            made = eval(text, self._page.scope) if is_alone and len(text) <= _LONGEST_INLINE else None
            if made is not None and alike(attributes_of(value), attributes_of(made)):
                self._inline[id(value)] = text
        return id(value) in self._inline

    def _declare(self, value: Any) -> bool:
        """Add the line that gives the value a variable. Returns False if `_finish` must complete it."""
        kind, page = type(value), self._page
        word = "shared" if kind in _FILLED_BY else re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower()
        name = page.variable("_" * self._is_expected + word.strip("_"))
        is_whole = not has_attributes(value)
        if _base_name(value) in _BY_STATE:
            self._declare_by_state(name, value)
        elif _base_name(value) == "builtins.object":
            try:
                page.add(f"{name} = {self._call_of_its_class(value)}")
            except Exception:
                page.add(f"{name} = object.__new__({self._name(kind)})")
        else:
            self._waiting.discard(id(value))
            self.variables[id(value)] = ""
            try:
                page.add(f"{name} = {self._contents(value)}")
            except _NotYetError:
                page.add(f"{name} = {self._name(kind)}()")
                is_whole = False
        self.variables[id(value)] = name
        return is_whole

    def _declare_by_state(self, name: str, value: Any) -> None:
        is_a_file = hasattr(value, "getvalue")
        self._page.add(f"{name} = {self._name(type(value))}({repr(value.getvalue()) if is_a_file else ''})")
        if not is_a_file:
            self._page.add(f"{name}.setstate({value.getstate()!r})")
        elif value.tell():
            self._page.add(f"{name}.seek({value.tell()})")

    def _finish(self, value: Any) -> None:
        """Add what its first line lacked, and undo whatever else its class's `__init__` did."""
        name, page = self.variables[id(value)], self._page
        kind: Any = type(value)
        if not has_attributes(value):
            page.add(f"{name}.{_FILLED_BY[kind]}({self._contents(value)})")
            return
        made, wanted = attributes_of(page.scope[name]), attributes_of(value)
        for field, held in wanted.items():
            text = self._text(held)
            if (
                field in made
                and type(made[field]) is type(held)
                and alike(eval(text, page.scope), made[field])
            ):
                continue
            is_plain = field.isidentifier() and kind.__setattr__ is object.__setattr__
            page.add(
                f"{name}.{field} = {text}" if is_plain else f"object.__setattr__({name}, {field!r}, {text})"
            )
        for field in (field for field in made if field not in wanted):
            page.add(f"object.__delattr__({name}, {field!r})")

    def _call_of_its_class(self, value: Any) -> str:
        """A call of the value's class, with each attribute that is named like a parameter.

        Default values, and objects that have no line yet, are left out.
        """
        fields = {name.lstrip("_"): held for name, held in attributes_of(value).items()}
        texts, is_by_keyword = [], False
        for name, parameter in inspect.signature(type(value)).parameters.items():
            is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            text = None if is_variadic or parameter.default is not parameter.empty else "None"
            with suppress(_NotYetError, KeyError):
                held = fields[name]
                is_default = type(held) is type(parameter.default) and alike(held, parameter.default)
                text = None if is_variadic or is_default else self._text(held)
            is_by_keyword |= text is None or parameter.kind is parameter.KEYWORD_ONLY
            if text is not None:
                texts.append(f"{name}={text}" if is_by_keyword else text)
        return f"{self._name(type(value))}({', '.join(texts)})"

    def _text(self, value: Any) -> str:
        for table in (self.variables, self._inline, self._page.known):
            if text := table.get(id(value)):
                return text
        if id(value) in self._waiting or id(value) in self.variables:
            raise _NotYetError
        return self._contents(value)

    def _contents(self, value: Any) -> str:
        kind = type(value)
        if kind is int and value.bit_length() > _LONGEST_DECIMAL:
            return hex(value)
        if isinstance(value, BaseException):
            return f"{self._name(kind)}({self._listed(value.args)})"
        name = library_types.name_of(kind)
        if name == "collections.defaultdict" and value.default_factory is None and not self._keeps_types:
            return self._contents(dict(value))
        if name == "re.Pattern":
            return f"{self._page.module('re')}.compile({value.pattern!r}, {int(value.flags)})"
        if name in ("builtins.dict_keys", "builtins.dict_items"):
            return f"{self._contents(dict(value) if 'items' in name else dict.fromkeys(value))}.{name[14:]}()"
        return super()._text(value)

    def _name(self, value: Any) -> str:
        name = self._page.known.get(id(value)) or super()._name(value)
        return _IMPORTED.sub(lambda match: self._page.module(match[1]), name)


def has_attributes(value: Any) -> bool:
    """Whether it is an object of the user's own class, other than a bare container or an enum."""
    kind = type(value)
    if kind.__module__ != "repair" or is_enumeration(kind) or isinstance(value, BaseException):
        return False
    return library_types.nearest(kind) is object or bool(attributes_of(value))


def has_parts(value: Any) -> bool:
    """Whether it may hold other objects, which a number, a date or a function does not."""
    is_a_container = _base_name(value) in library_types.MUTABLE and _base_name(value) != "builtins.object"
    return is_a_container or isinstance(value, (tuple, frozenset)) or has_attributes(value)


def all_parts(value: Any, *, except_in: Container[int] = ()) -> list[Any]:
    """The value and all that it holds, at any depth, without the objects that have these ids."""
    found, seen = [value], {id(value)}
    for holder in found:
        new = {id(part): part for part in parts_of(holder) if id(part) not in seen}
        seen.update(new)
        found += [part for number, part in new.items() if number not in except_in]
    return found


def parts_of(value: Any) -> list[Any]:
    if not has_parts(value):
        return []
    name = _base_name(value)
    take_apart = (
        library_types.MUTABLE[name][1] if name in library_types.MUTABLE else library_types.IMMUTABLE[name][0]
    )
    items = [] if name in _BY_STATE else list(take_apart(library_types.named(name), value))
    return items + (list(attributes_of(value).values()) if has_attributes(value) else [])


def _base_name(value: Any) -> str:
    return library_types.name_of(library_types.nearest(type(value)))
