"""For `fmap new`: the ways in which each call could be written as a check, the most natural first."""

from __future__ import annotations

import builtins
import inspect
import json
from collections import defaultdict
from contextlib import suppress
from functools import partial

from ..codec.known_names import Names
from ..codec.nodes import NAMED
from ..codec.object_graph import Graph
from ..literals import UnwritableError, Writer
from ..mutation.bench import Budget
from ..requests import CapturedUses, Form, Usage, Written
from ..sameness import alike
from ..value_parts import attributes_of
from .check_trials import loaded_stage
from .fixture_lines import Fixtures, Page, all_parts, has_attributes, has_parts, parts_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Iterator
    from typing import Any

    from ..codec.nodes import Node
    from ..mutation.bench import Bench
    from ..requests import CapturedCall, WriteForms

_TOLERANCE = 1e-9
_EXACT_DIGITS = 12  # a float with more is taken for the result of rounding

_FOR_ONE_CALL = Budget(10_000_000, 5)
_ANY_ORDER = "its result is compared in any order, since fixed does not always give the recorded one"


def write_forms(bench: Bench, request: WriteForms) -> Written:
    scope, found = loaded_stage(bench, request.stages, "fixed").names, []
    for call in request.calls:
        has_raised, result = bench.run(partial(_forms, call, scope, bench.target, request), _FOR_ONE_CALL)
        cause = str(result) if isinstance(result, UnwritableError) else type(result).__name__
        found.append(f"its values cannot be written as Python ({cause:.200})" if has_raised else result)
    return Written(tuple(found))


def _forms(
    call: CapturedCall | CapturedUses | str, scope: dict[str, Any], target: str, request: WriteForms
) -> list[Form]:
    page = Page(scope, request.taken, request.not_modules)
    if isinstance(call, str):
        forms = list(_of_a_plain_line(call, page, target))
    elif isinstance(call, CapturedUses):
        forms = list(_of_uses(call, page))
    else:
        forms = list(_Captured(call, page, target, request.expressions).forms())
    imports = tuple(sorted(page.imports))
    return [form._replace(imports=imports) for form in forms if form.is_strict is request.is_strict]


def _of_a_plain_line(line: str, page: Page, target: str) -> Iterator[Form]:
    """The forms for a line of `[arguments, expected]`.

    JSON lacks tuples, iterators and keys that are not text, so some forms pass the result through JSON.
    """
    arguments, value = json.loads(line)
    *texts, expected = Fixtures(page).written([*arguments, value])
    call, is_nested = f"{target}({', '.join(texts)})", type(value) is list and _has_changeable_items(value)
    if is_nested:
        yield from _strictly([Form(page.lines, f"list({call})", expected)])
    for actual in (call, f"json.loads(json.dumps({call}, default={'items_of' if is_nested else 'list'}))"):
        yield from _comparisons(page.lines, actual, expected, value, Usage())
    yield from _in_any_order(page, call, value, Fixtures(page), _ANY_ORDER)


def _of_uses(uses: CapturedUses, page: Page) -> Iterator[Form]:
    """The items of a lazy result were left to the test, so here they are those that `fixed` gives."""
    if uses.raised:
        name, message = uses.raised
        kinds = list(map(_class_text, uses.usage.caught or [name]))
        yield Form((), uses.call, f"raises(({', '.join(kinds)}))" if kinds[1:] else f"raises({kinds[0]})")
        yield from _strictly([Form((), uses.call, f"raises({_class_text(name)}, {message!r})")])
        return
    actual = f"list({uses.call})" if uses.is_lazy else uses.call
    value = eval(actual if uses.is_lazy else uses.gave, dict(page.scope))
    if uses.usage.in_any_order:
        yield from _in_any_order(page, actual, value, Fixtures(page), "")
    yield from _comparisons((), actual, Writer({}).expression(value), value, uses.usage)
    yield from _in_any_order(page, actual, value, Fixtures(page), _ANY_ORDER)


def _has_changeable_items(items: list[Any], *, except_in: Container[int] = ()) -> bool:
    parts = all_parts(items, except_in=except_in)[1:]
    return any(type(part).__hash__ is None or has_attributes(part) for part in parts)


def _class_text(name: str) -> str:
    return name if isinstance(getattr(builtins, name, None), type) else repr(name)


class _Captured:
    def __init__(self, call: CapturedCall, page: Page, target: str, expressions: dict[str, str]) -> None:
        self._call, self._page, self._usage = call, page, call.usage
        self._target = target
        before, after = (_Replay(page.scope, expressions, page.known) for _ in range(2))
        self._given, self._left = before.read(call.arguments), after.read(call.arguments)
        (self._result,) = after.read(call.outcome)
        for position in call.iterators:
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
        self._known = {id(new): name for name, _, new in self._objects} | {
            id(taken): writer.variables[id(taken)]  # from an iterator
            for taken in after.objects
            if id(taken) in writer.variables and has_attributes(taken)
        }
        self._after = Fixtures(page, self._known)

    def forms(self) -> Iterator[Form]:
        return self._raising(*self._call.raised) if self._call.raised else self._returning()

    def _raising(self, name: str, message: str) -> Iterator[Form]:
        """An exception may come as the result is read, unless the test drops the result."""
        lines, call = self._page.lines, self._solving()
        is_lazy, kind = self._call.is_lazy, _class_text(name)
        actual = f"list({call})" if is_lazy else call if self._usage.is_unread else f"items_of({call})"
        if caught := list(map(_class_text, self._usage.caught)):
            kinds = f"({', '.join(caught)})" if caught[1:] else caught[0]
            yield Form(lines, actual, f"raises({kinds})")
        yield (usual := Form(lines, actual, f"raises({kind})"))
        yield from _strictly([usual, Form(lines, call, f"raises({kind})")])
        if is_lazy and self._result is not None:
            with suppress(UnwritableError):
                (items,) = self._after.written([self._result])
                first = f"items_of({self._sliced(call)})"
                yield from _strictly([Form(self._page.lines, first, f"like({items})", is_extra=True)])
        yield from _strictly([Form(self._page.lines, actual, f"raises({kind}, {message!r})")])

    def _returning(self) -> Iterator[Form]:
        page, places, readers = self._page, list(self._places()), self._readers()
        changed = [(place, now) for place, was, now in places if self._has_changed(was, now)]
        is_unordered = self._usage.in_any_order and not changed
        if is_unordered:
            yield from _in_any_order(page, self._actual(readers[0]), self._result, self._after, "")
        for reader in readers:
            forms = list(self._watching(changed, reader))
            if is_unordered or reader != readers[0]:  # then even its usual form asks more than the test did
                yield from _strictly(forms[:1])
            yield from forms
        if not changed:
            yield from _in_any_order(page, self._actual(readers[0]), self._result, self._after, _ANY_ORDER)
        with suppress(UnwritableError):
            if len(changed) < len(places):
                yield from _strictly(self._watching([(place, now) for place, _, now in places], readers[0]))
        if self._call.is_lazy:
            has_next = f"hasattr({self._solving()}, '__next__')"
            yield from _strictly([Form(page.lines, has_next, "True", is_extra=True)])

    def _readers(self) -> list[str]:
        """The functions that could list a lazy result. Only `list` needs each item to stay as it was."""
        if not self._call.is_lazy:
            return [""]
        if not _has_changeable_items(self._result, except_in=self._known):
            return ["list"]
        return ["list", "items_of"] if self._usage.is_kept else ["items_of", "list"]

    def _watching(self, places: list[tuple[int | str, Any]], reader: str) -> Iterator[Form]:
        """Forms that compare the result, and also what each of these places holds after the call."""
        watched = [place if isinstance(place, str) else self._named(place) for place, _ in places]
        value = [self._result, *(now for _, now in places)] if places else self._result
        (expected,) = self._after.written([value])
        actual = f"[{', '.join([self._actual(reader), *watched])}]" if places else self._actual(reader)
        forms = list(
            _comparisons(self._page.lines, actual, expected, value, Usage() if places else self._usage)
        )
        if any(type(part) is defaultdict for part in all_parts(value)):  # `expected` has it as a dict
            (typed,) = Fixtures(self._page, self._known, keeps_types=True).written([value])
            forms += _strictly([Form(self._page.lines, actual, f"like({typed}, typed=True)")])
        return iter(forms)

    def _places(self) -> Iterator[tuple[int | str, Any, Any]]:
        """Each argument position or attribute that the call could change, with its old and new value."""
        objects = {name for name, _, _ in self._objects}
        for position, (old, new) in enumerate(zip(self._given, self._left)):
            can_change = type(old).__hash__ is None or any(
                type(part).__hash__ is None for part in parts_of(old)
            )
            if can_change and self._texts[position] not in objects and position not in self._call.iterators:
                yield position, old, new
        for name, old, new in self._objects:
            if not has_attributes(old):
                yield f"{name}.getvalue()", old.getvalue(), new.getvalue()
            for field, held in attributes_of(new).items() if has_attributes(old) else ():
                yield f"{name}.{field}", attributes_of(old).get(field, NotImplemented), held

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
        keywords = self._call.keywords
        with suppress(ValueError, TypeError, IndexError):
            positional = list(inspect.signature(self._page.scope[self._target]).parameters)
            name = [*positional[: len(self._texts) - len(keywords)], *keywords][position]
            return str(name).lstrip("_") or "argument"
        return "argument"

    def _actual(self, reader: str) -> str:
        text = self._sliced(self._solving()) if self._call.is_partial else self._solving()
        return f"{reader}({text})" if reader else text

    def _sliced(self, text: str) -> str:
        return f"{self._page.module('itertools')}.islice({text}, {len(self._result)})"

    def _solving(self) -> str:
        call = self._call
        texts = [f"iter({text})" if at in call.iterators else text for at, text in enumerate(self._texts)]
        first = len(texts) - len(call.keywords)
        named = (
            f"{key}={text}" if key.isidentifier() else f"**{{{key!r}: {text}}}"
            for key, text in zip(call.keywords, texts[first:])
        )
        return f"{self._target}({', '.join([*texts[:first], *named])})"


class _Replay(Graph, Names):
    """Rebuilds a captured call's objects from the definitions in `scope`, and notes those used in `known`."""

    def __init__(self, scope: dict[str, Any], expressions: dict[str, str], known: dict[int, str]) -> None:
        Graph.__init__(self, self)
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


def _strictly(forms: Iterable[Form]) -> list[Form]:
    """A strict form asks more than most tests do, for a bug that no other shows."""
    return [item._replace(is_strict=True) for item in forms]


def _comparisons(
    lines: tuple[str, ...], actual: str, expected: str, value: Any, usage: Usage
) -> Iterator[Form]:
    """The ways in which a check could compare a result with the recorded `value`."""

    def like(*options: str) -> Form:
        return Form(lines, actual, f"like({', '.join(filter(None, (expected, *options)))})")

    parts, equal = all_parts(value), Form(lines, actual, expected)
    floats = [part for part in parts if type(part) is float]
    usual = _TOLERANCE * any(map(_is_rounded, floats))
    tolerance = _tolerance(max(usual, usage.within), usage.margin) if floats else ""
    is_typed = type(value) in (bool, int, float) and usage.type == type(value).__name__
    yield like(tolerance, "typed=True" * is_typed) if tolerance or is_typed else equal
    yield like()
    yield Form(lines, f"({actual}) == {expected}", "True")  # for a stage whose wrong answer varies
    yield from _strictly([like(tolerance, "typed=True"), like(tolerance, "typed='exactly'")])
    if tolerance:
        yield from _strictly([like(_tolerance(_TOLERANCE, 0)), equal])
    if not any(isinstance(part, (set, frozenset)) for part in parts):  # for the order of keys, or -0.0
        yield from _strictly([Form(lines, f"repr({actual})", f"repr({expected})")])


def _in_any_order(page: Page, actual: str, items: Any, writer: Fixtures, note: str) -> Iterator[Form]:
    if type(items) not in (list, tuple) or len(items) < 2:
        return
    if ordered := _in_their_own_order(items):
        key, (expected,) = "", writer.written([ordered])
    else:
        key = ", key=lambda item: str(recordable(item))"
        expected = f"sorted({writer.written([list(items)])[0]}{key})"
    yield Form(page.lines, f"sorted({actual}{key})", expected, note=note)
    yield Form(page.lines, f"sorted({actual}{key})", f"like({expected})", note=note)


def _in_their_own_order(items: Any) -> list[Any] | None:
    """None if they have no single order. Sets have none, although they can be sorted."""
    try:
        ordered = sorted(items)
        return ordered if all(a == b or a < b for a, b in zip(ordered, ordered[1:])) else None
    except TypeError:
        return None


def _tolerance(within: float, margin: float) -> str:
    given = {"within": within, "margin": margin}
    return ", ".join(f"{name}={size:g}".replace("e-0", "e-") for name, size in given.items() if size)


def _is_rounded(number: float) -> bool:
    return float(f"{number:.{_EXACT_DIGITS}g}") != number and number == number
