"""Running hidden tests. The lab makes each test's expected outcome with this same code."""

from __future__ import annotations

import io
import os
import sys
from time import monotonic

from .leniency import GIVES, LEAVES, VALUE, Leniency, is_among
from .proxy.wording import shown
from .sameness import is_named

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from types import CodeType
    from typing import Any

# In `leaves`, beside the arguments: what a generator returns, and what was printed. Neither is a keyword.
RETURNED, PRINTED = "return", "print()"
MOST_ITEMS = 100
# As `rules/grading/hidden.py` reads them.
SAME, AKIN, OTHER, EXCUSED = "same", "akin", "other", "excused"
_PROGRESS = b"\0finished %d\0"
_VERBS: dict[Any, tuple[str, str]] = {RETURNED: ("return", ""), PRINTED: ("print", "")}
_SCALARS = (int, str, float, bool, type(None))
_KIN = ((list, tuple), (set, frozenset), (int, float), dict)


class Outcome:
    """What a call did, once a coroutine has been run and an iterator has been read.

    `leaves` holds the arguments as they are afterwards, by position or keyword.
    """

    def __init__(
        self, call: CodeType, scope: dict[str, Any], most_items: int, watched: Collection[Any]
    ) -> None:
        self.leaves: dict[int | str, Any] = {}
        self.was_lazy = False
        solve = scope["solve"]

        def noting(*arguments: Any, **keywords: Any) -> Any:
            self.leaves.update([*enumerate(arguments), *keywords.items()])
            return solve(*arguments, **keywords)

        stdout, printed = sys.stdout, io.StringIO()
        sys.stdout = printed if PRINTED in watched else stdout
        try:
            self.gives = eval(call, {**scope, "solve": noting} if watched else scope)
            if hasattr(type(self.gives), "__await__") or hasattr(type(self.gives), "__anext__"):
                self.gives = __import__("asyncio").run(self._awaited(self.gives, most_items))
            if hasattr(type(self.gives), "__next__"):
                self.gives = self._items(self.gives, most_items)
        finally:
            sys.stdout = stdout
        self.leaves[PRINTED] = printed.getvalue()

    async def _awaited(self, result: Any, most: int) -> Any:
        if not hasattr(type(result), "__anext__"):
            return await result
        self.was_lazy, items = True, []
        async for item in result:
            items.append(_as_it_is_now(item))
            if len(items) >= most:
                break
        return items

    def _items(self, iterator: Any, most: int) -> list[Any]:
        self.was_lazy = True
        items: list[Any] = []
        self.leaves[RETURNED] = None
        try:
            while len(items) < most:
                items.append(_as_it_is_now(next(iterator)))
        except StopIteration as end:
            self.leaves[RETURNED] = end.value
        return items


def _as_it_is_now(item: Any) -> Any:
    """A copy, since a generator may change an item that it has yielded."""
    return item if type(item) in _SCALARS else __import__("copy").deepcopy(item)


def marked(test: Sequence[Any], scope: dict[str, Any], leniency: Leniency) -> tuple[str, str, str]:
    """Run one test. Gives its mark; what came out, if that is wrong; and what it should have left behind."""
    text, expected, raises, leaves, *_, is_large = test
    call = compile(text, "<test>", "eval")
    wanted, left = None if raises else eval(expected, scope), eval(leaves, scope) if leaves else {}
    most = max(MOST_ITEMS, len(wanted) if isinstance(wanted, (list, tuple, set, frozenset)) else 0) + 1
    try:
        outcome = Outcome(call, scope, most, left)
        takes_any = leniency.compares != VALUE or is_among((GIVES,), leniency.any_sequence)
        may_be_lazy = takes_any or not outcome.was_lazy
        if raises or not (may_be_lazy and leniency.allows(wanted, outcome.gives)):
            got = shown(outcome.gives) + " from an iterator" * (not may_be_lazy)
            is_akin = not raises and may_be_lazy and _are_akin(wanted, outcome.gives)
            return AKIN if is_akin else OTHER, f"gives {got}", ""
        for key, value in left.items():
            if not leniency.allows(value, outcome.leaves.get(key), (LEAVES, key)):
                verb, subject = _VERBS.get(key) or (
                    "leave",
                    f" argument {key + 1 if type(key) is int else key} as",
                )
                got = shown(outcome.leaves.get(key))
                return OTHER, f"{verb}s{subject} {got}", f"{verb}{subject and ' it as'} {shown(value)}"
    except Exception as error:
        if not (raises and any(is_named(error, name) for name in expected.split(" or "))):
            is_excused = is_large and isinstance(error, (RecursionError, MemoryError))
            return EXCUSED if is_excused else OTHER, f"raises {shown(error)}", ""
    return SAME, "", ""


def _are_akin(expected: Any, got: Any) -> bool:
    """Whether `got` is the same sort of value, and so might be another right answer."""
    if isinstance(expected, bool) or isinstance(got, bool):
        return False
    return type(expected) is type(got) or any(
        isinstance(expected, kin) and isinstance(got, kin) for kin in _KIN
    )


def checks_of(
    names: dict[str, Any],
    observe: str,
    leniency: Sequence[Any],
    tests: Sequence[Sequence[Any]],
    stops: bool,
    patience: float,
) -> None:
    """Run the tests, and add to `observations` in `names` as each one ends.

    If `stops`, a failure of a test that is not public ends the run. A run that is killed prints no
    observations, so the number that have passed goes to stderr every `patience` seconds, and before the first
    large test.
    """
    scope, rules, made = dict(names), Leniency(*leniency), names["observations"]
    exec(observe, scope)
    told_at, all_passed, was_large = monotonic(), True, False
    for test in tests:
        *_, is_public, is_large = test
        if all_passed and (is_large > was_large or monotonic() > told_at + patience):
            os.write(2, _PROGRESS % len(made))
            told_at, was_large = monotonic(), is_large
        mark, got, should = marked(test, scope, rules)
        passed = mark in (SAME, EXCUSED)
        made.append({"check": mark, "actual": got, "expected": should, "passed": passed})
        all_passed = all_passed and passed
        if stops and not (all_passed or is_public):
            break
