"""For `fmap new`: the ways in which each call could be written as a check, the most natural first."""

from __future__ import annotations

import builtins
import inspect
import json
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

from ..capture import NAMED
from ..outcomes import alike
from ..proxy.graph import Graph
from ..proxy.names import Names
from .bench import Budget
from .fixtures import Fixtures, Page, fields_of, has_attributes, has_parts, parts_of
from .literals import UnwritableError, Writer
from .trials import loaded_stage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..proxy.nodes import Node
    from .bench import Bench

    Form = dict[str, Any]

_TOLERANCE = "1e-9"
_EXACT_DIGITS = 12  # a float with more is taken for the result of rounding
_FOR_ONE_CALL = Budget(10_000_000, 5)
_ANY_ORDER = "its result is compared in any order, since fixed does not always give the recorded one"


def write(bench: Bench) -> dict[str, Any]:
    """For each call, its forms, or why it has none."""
    scope, found = loaded_stage(bench, "fixed"), []
    for call in bench.orders["calls"]:
        has_raised, result = bench.run(partial(_forms, call, scope, bench.orders), _FOR_ONE_CALL)
        cause = str(result) if isinstance(result, UnwritableError) else type(result).__name__
        found.append(f"its values cannot be written as Python ({cause:.200})" if has_raised else result)
    return {"forms": found}


class _Replay(Graph, Names):
    """Rebuilds a captured call's objects from the definitions in `scope`, and notes those used in `known`."""

    def __init__(self, scope: dict[str, Any], expressions: dict[str, str], known: dict[int, str]) -> None:
        peer: Any = SimpleNamespace(names=self, is_script=False)
        Graph.__init__(self, peer, 0)
        Names.__init__(self, scope, ())
        self.objects = self._objects
        self._expressions, self._known = expressions, known

    def read(self, message: str) -> list[Any]:
        return self.loads(message.encode("utf-8", "surrogatepass"))

    def class_named(self, name: str, *, may_import: bool) -> Any:
        return (
            self._named(name)
            if name in self._expressions
            else super().class_named(name, may_import=may_import)
        )

    def _built(self, node: Node, parts: list[Any]) -> Any:
        return self._named(*parts) if node.kind == NAMED else super()._built(node, parts)

    def _named(self, key: str, *free: Any) -> Any:
        text = self._expressions.get(key, key) + (f"({Writer({}).arguments(free, ())})" if free else "")
        value = eval(text, self._module)
        if key in self._expressions:
            self._known[id(value)] = text
        return value


def _forms(call: dict[str, Any], scope: dict[str, Any], orders: dict[str, Any]) -> list[Form]:
    page = Page(scope, orders["taken"], orders["not_modules"])
    forms = list(
        _of_a_plain_line(call["plain"], page) if "plain" in call else _Captured(call, page, orders).forms()
    )
    return [form | {"imports": sorted(page.imports)} for form in forms]


def _form(lines: list[str], actual: str, expected: str, *, is_strict: bool = False, note: str = "") -> Form:
    """One way to write a check. A strict form asks more than most tests do, for a bug that no other shows."""
    return {
        "lines": list(lines),
        "actual": actual,
        "expected": expected,
        "is_strict": is_strict,
        "note": note,
    }


def _comparisons(lines: list[str], actual: str, expected: str, value: Any) -> Iterator[Form]:
    is_rounded = _has_a_rounded_float(value)
    if is_rounded:
        yield _form(lines, actual, f"like({expected}, within={_TOLERANCE})")
    yield _form(lines, actual, expected, is_strict=is_rounded)
    yield _form(lines, actual, f"like({expected})")
    yield _form(lines, f"({actual}) == {expected}", "True")  # for a stage whose wrong answer varies


def _in_any_order(page: Page, actual: str, items: Any, writer: Fixtures) -> Iterator[Form]:
    if type(items) not in (list, tuple) or len(items) < 2:
        return
    try:
        key, (expected,) = "", writer.written([sorted(items)])
    except TypeError:  # they have no order of their own
        key = ", key=lambda item: str(recordable(item))"
        expected = f"sorted({writer.written([list(items)])[0]}{key})"
    yield _form(page.lines, f"sorted({actual}{key})", expected, note=_ANY_ORDER)


def _of_a_plain_line(line: str, page: Page) -> Iterator[Form]:
    """The forms for a line of `[arguments, expected]`.

    JSON lacks tuples, iterators and keys that are not text, so some forms pass the result through JSON.
    """
    arguments, value = json.loads(line)
    *texts, expected = Fixtures(page).written([*arguments, value])
    call = f"solve({', '.join(texts)})"
    for actual in (call, f"json.loads(json.dumps({call}, default=list))"):
        yield from _comparisons(page.lines, actual, expected, value)
    yield from _in_any_order(page, call, value, Fixtures(page))


class _Captured:
    def __init__(self, call: dict[str, Any], page: Page, orders: dict[str, Any]) -> None:
        self._call, self._page = call, page
        before, after = (_Replay(page.scope, orders["expressions"], page.known) for _ in range(2))
        self._given, self._left = before.read(call["arguments"]), after.read(call["arguments"])
        (self._result,) = after.read(call["outcome"])
        for position in call["iterators"]:
            self._given[position] = self._left[position]
        writer = Fixtures(page)
        self._texts = writer.written(self._given)
        self._variables = set(writer.variables.values())
        self._objects = [
            (writer.variables[id(old)], old, new)
            for old, new in zip(before.objects, after.objects)
            if id(old) in writer.variables and (has_attributes(old) or hasattr(old, "getvalue"))
        ]
        self._twins = {id(old): new for _, old, new in self._objects}
        self._after = Fixtures(page, {id(new): name for name, _, new in self._objects})

    def forms(self) -> Iterator[Form]:
        page = self._page
        if "raised" in self._call:
            name, message = self._call["raised"]
            kind = name if isinstance(getattr(builtins, name, None), type) else repr(name)
            yield _form(page.lines, self._actual(), f"raises({kind})")
            yield _form(page.lines, self._actual(), f"raises({kind}, {message!r})", is_strict=True)
            return
        places = list(self._places())
        changed = [(place, now) for place, was, now in places if self._has_changed(was, now)]
        yield from self._watching(changed)
        if not changed:
            yield from _in_any_order(page, self._actual(), self._result, self._after)
        if len(changed) < len(places):
            with suppress(UnwritableError):
                forms = self._watching([(place, now) for place, _, now in places])
                yield from [form | {"is_strict": True} for form in forms]

    def _watching(self, places: list[tuple[int | str, Any]]) -> Iterator[Form]:
        """Forms that compare the result, and also what each of these places holds after the call."""
        watched = [place if isinstance(place, str) else self._named(place) for place, _ in places]
        value = [self._result, *(now for _, now in places)] if places else self._result
        (expected,) = self._after.written([value])
        actual = f"[{', '.join([self._actual(), *watched])}]" if places else self._actual()
        return _comparisons(self._page.lines, actual, expected, value)

    def _places(self) -> Iterator[tuple[int | str, Any, Any]]:
        """Each argument position or attribute that the call could change, with its old and new value."""
        objects = {name for name, _, _ in self._objects}
        for position, (old, new) in enumerate(zip(self._given, self._left)):
            can_change = type(old).__hash__ is None or any(
                type(part).__hash__ is None for part in parts_of(old)
            )
            if (
                can_change
                and self._texts[position] not in objects
                and position not in self._call["iterators"]
            ):
                yield position, old, new
        for name, old, new in self._objects:
            if not has_attributes(old):
                yield f"{name}.getvalue()", old.getvalue(), new.getvalue()
            for field, held in fields_of(new).items() if has_attributes(old) else ():
                yield f"{name}.{field}", fields_of(old).get(field, NotImplemented), held

    def _has_changed(self, was: Any, now: Any) -> bool:
        """Whether the call changed a value.

        An object that has a variable is compared by identity, since its attributes are compared separately.
        """
        pairs, seen = [(was, now)], set()
        for old, new in pairs:
            if id(old) in self._twins and self._twins[id(old)] is not new:
                return True
            if id(old) in self._twins or (id(old), id(new)) in seen:
                continue
            seen.add((id(old), id(new)))
            if type(old) is not type(new) or (not has_parts(old) and not alike(old, new)):
                return True
            if isinstance(old, (set, frozenset)):
                if {self._twins.get(id(member), member) for member in old} != new:
                    return True
            elif has_parts(old):
                if len(parts := parts_of(old)) != len(others := parts_of(new)):
                    return True
                pairs += zip(parts, others)
        return False

    def _named(self, position: int) -> str:
        """Give an argument a variable, named after its parameter, and return that name."""
        if self._texts[position] not in self._variables:
            name = self._page.variable(self._parameter(position), numbered=False)
            self._page.add(f"{name} = {self._texts[position]}")
            self._variables.add(name)
            self._texts[position] = name
        return self._texts[position]

    def _parameter(self, position: int) -> str:
        keywords = self._call["keywords"]
        with suppress(ValueError, TypeError, IndexError):
            positional = list(inspect.signature(self._page.scope["solve"]).parameters)
            name = [*positional[: len(self._texts) - len(keywords)], *keywords][position]
            return str(name).lstrip("_") or "argument"
        return "argument"

    def _actual(self) -> str:
        call = self._call
        texts = [f"iter({text})" if at in call["iterators"] else text for at, text in enumerate(self._texts)]
        first = len(texts) - len(call["keywords"])
        named = (
            f"{key}={text}" if key.isidentifier() else f"**{{{key!r}: {text}}}"
            for key, text in zip(call["keywords"], texts[first:])
        )
        text = f"solve({', '.join([*texts[:first], *named])})"
        if call.get("is_partial"):
            text = f"{self._page.module('itertools')}.islice({text}, {len(self._result)})"
        return f"list({text})" if call.get("is_lazy") else text


def _has_a_rounded_float(value: Any) -> bool:
    pending, seen = [value], set()
    for item in pending:
        if type(item) is float and float(f"{item:.{_EXACT_DIGITS}g}") != item and item == item:
            return True
        if id(item) not in seen and (isinstance(item, (list, tuple, dict)) or has_attributes(item)):
            seen.add(id(item))
            pending += parts_of(item)
    return False
