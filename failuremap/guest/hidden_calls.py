"""Running hidden tests. Each test's expected outcome is made with this same code."""

from __future__ import annotations

import io
import os
import sys
from itertools import islice
from time import monotonic

from .codec.printable import shown
from .hidden_test_types import AKIN, EXCUSED, GIVES, LEAVES, OTHER, PROGRESS, SAME, VALUE, ExtraTest, Leniency
from .sameness import allows, is_among, is_named
from .value_parts import ATOMS, is_an_iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from types import CodeType
    from typing import Any

# Keys of `leaves` that no keyword can have. One that starts with `FIELD` names an attribute of the exception.
RETURNED, PRINTED, FIELD = "return", "print()", "."
_DEEPEST, _MOST_INNER_ITEMS = 3, 5_000

MOST_ITEMS = 100
_MOST_BEFORE_AN_ERROR = 5_000  # items
_KIN = ((list, tuple), (set, frozenset), (int, float), dict)


def checks_of(names: dict[str, Any], suite: Sequence[Any], stops: bool, patience: float) -> None:
    """Run a `Suite`, which a script gives in its plain form, and add to `observations` as each test ends.

    If `stops`, a failure of a test that is not public ends the run. A run that is killed prints no
    observations, so the number that have passed goes to stderr every `patience` seconds, and before the first
    large test.
    """
    target, observe, leniency, tests = suite
    scope, rules, made = dict(names), Leniency(*leniency), names["observations"]
    exec(observe, scope)
    told_at, all_passed, was_large = monotonic(), True, False
    for test in map(ExtraTest._make, tests):
        if all_passed and (test.large > was_large or monotonic() > told_at + patience):
            os.write(2, PROGRESS % str(len(made)).encode())
            told_at, was_large = monotonic(), test.large
        mark, got, should = marked(test, scope, target, rules)
        passed = mark in (SAME, EXCUSED)
        made.append({"check": mark, "actual": got, "expected": should, "passed": passed})
        all_passed = all_passed and passed
        if stops and not (all_passed or test.public):
            break


def marked(test: ExtraTest, scope: dict[str, Any], target: str, leniency: Leniency) -> tuple[str, str, str]:
    """Run one test. Gives its mark; what came out, if that is wrong; and what it should have left behind."""
    expected, raises = test.expected, test.raises
    wanted, left = None if raises else eval(expected, scope), eval(test.leaves, scope) if test.leaves else {}
    most = max(MOST_ITEMS, len(wanted) if isinstance(wanted, (list, tuple, set, frozenset)) else 0) + 1
    call = compile(test.call, "<test>", "eval")
    outcome = Outcome(call, scope, target, _MOST_BEFORE_AN_ERROR if raises else most, left)
    if (error := outcome.error) is not None:
        if not (raises and any(is_named(error, name) for name in expected.split(" or "))):
            is_excused = test.large and isinstance(error, (RecursionError, MemoryError))
            return EXCUSED if is_excused else OTHER, f"raises {shown(error)}", ""
    elif outcome.was_lazy and leniency.compares == VALUE and not is_among((GIVES,), leniency.any_sequence):
        return OTHER, f"gives {shown(outcome.gives)} from an iterator", ""
    elif raises or not _allows(leniency, wanted, outcome.gives, (GIVES,)):
        return (
            AKIN if not raises and _are_akin(wanted, outcome.gives) else OTHER,
            f"gives {shown(outcome.gives)}",
            "",
        )
    for key, value in left.items():
        if not _allows(leniency, value, got := outcome.leaves.get(key), (LEAVES, key)):
            does, do = _wording(key)
            mark = AKIN if not raises and _are_akin(value, got) else OTHER
            return mark, f"{does} {shown(got)}", f"{do} {shown(value)}"
    return SAME, "", ""


def _allows(leniency: Leniency, expected: Any, got: Any, place: tuple[Any, ...]) -> bool:
    try:
        return allows(leniency, expected, got, place)
    except Exception:  # from a method of the repair's own
        return False


def _wording(key: int | str) -> tuple[str, str]:
    if key in (RETURNED, PRINTED):
        verb = str(key).removesuffix("()")
        return f"{verb}s", verb
    if str(key).startswith(FIELD):
        return f"raises with {key} set to", "set it to"
    return f"leaves argument {key + 1 if isinstance(key, int) else key} as", "leave it as"


def _are_akin(expected: Any, got: Any) -> bool:
    """Whether `got` is the same sort of value, and so might be another right answer."""
    if isinstance(expected, bool) or isinstance(got, bool):
        return False
    return type(expected) is type(got) or any(
        isinstance(expected, kin) and isinstance(got, kin) for kin in _KIN
    )


class Outcome:
    """What a call `gives`, or its `error`, once a coroutine has been run and an iterator has been read.

    `leaves` holds the arguments as they are afterwards, by position or keyword, and what else is `watched`.
    """

    def __init__(
        self, call: CodeType, scope: dict[str, Any], target: str, most_items: int, watched: Collection[Any]
    ) -> None:
        self.gives: Any = None
        self.error: Exception | None = None
        self.leaves: dict[int | str, Any] = {}
        self.was_lazy = False
        solve = scope[target]

        def noting(*arguments: Any, **keywords: Any) -> Any:
            self.leaves.update([*enumerate(arguments), *keywords.items()])
            return solve(*arguments, **keywords)

        stdout, printed = sys.stdout, io.StringIO()
        sys.stdout = printed if PRINTED in watched else stdout
        try:
            self.gives = self._settled(
                eval(call, {**scope, target: noting} if watched else scope), most_items
            )
        except Exception as error:
            self.error = error
            fields = (key for key in watched if str(key).startswith(FIELD))
            self.leaves.update((key, getattr(error, key[1:], None)) for key in fields)
        finally:
            sys.stdout = stdout
        self.leaves[PRINTED] = printed.getvalue()

    def _settled(self, result: Any, most: int) -> Any:
        if hasattr(type(result), "__await__") or hasattr(type(result), "__anext__"):
            result = __import__("asyncio").run(self._awaited(result, most))
        return self._items(result, most) if is_an_iterator(result) else _read(result, _DEEPEST)

    async def _awaited(self, result: Any, most: int) -> Any:
        if not hasattr(type(result), "__anext__"):
            return await result
        self.was_lazy, items = True, []
        async for item in result:
            items.append(as_it_is_now(item))
            if len(items) >= most:
                break
        return items

    def _items(self, iterator: Any, most: int) -> list[Any]:
        self.was_lazy = True
        items: list[Any] = []
        self.leaves[RETURNED] = None
        try:
            while len(items) < most:
                items.append(as_it_is_now(next(iterator)))
        except StopIteration as end:
            self.leaves[RETURNED] = end.value
        return items


def as_it_is_now(item: Any) -> Any:
    """A copy, since a generator may change an item that it has yielded."""
    return item if type(item) in ATOMS else __import__("copy").deepcopy(_read(item, _DEEPEST))


def _read(value: Any, depth: int) -> Any:
    """The value, with a list in place of each iterator in it."""
    kind = type(value)
    if is_an_iterator(value):
        return [_read(item, depth - 1) for item in islice(value, _MOST_INNER_ITEMS)]
    if kind in (list, tuple) and depth > 0 and not ATOMS.issuperset(map(type, value)):
        return kind(_read(item, depth - 1) for item in value)
    if kind is dict and depth > 0:
        return {key: _read(item, depth - 1) for key, item in value.items()}
    return value
