"""Drops the examples and tests that follow an answer."""

from __future__ import annotations

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

from failuremap.rules.grading.script import ENTRY_POINT, Script
from failuremap.rules.grading.statements import Statement, bound_by
from failuremap.rules.replies.answers import Answer
from failuremap.rules.replies.blanking import with_only
from failuremap.rules.replies.trees import (
    TOO_ODD,
    defines_solve,
    is_prose,
    statements_of,
)

_TEST_RUNNERS = frozenset(["unittest", "doctest", "timeit", "cProfile", "argparse"])
_USED_BY_DEMONSTRATIONS = frozenset([ENTRY_POINT, "input", "exit", "quit", *_TEST_RUNNERS])
_PARTS_OF_A_PROGRAM = frozenset(["stdin", "stdout", "stderr", "argv", "exit", "_exit", "pprint"])


def without_demonstration(answer: Answer) -> str:
    module = answer.module
    if module is None or answer.position == len(module.body) - 1 or not (items := statements_of(module)):
        return answer.code
    function = module.body[answer.position]
    end = next((n + 1 for n, item in enumerate(items) if item.node is function), len(items))
    head = items[:end]
    tail = [item for item in items[end:] if not _replaces_solve(item)]
    with suppress(*TOO_ODD):
        if len(head + tail) == len(items) and _is_a_whole_script(items):
            script = Script(answer.code)
            return script.as_a_repair() + (f"N = {script.n}\n" if script.n is not None else "")
        shown = _demonstration(head, tail)
        # A body ends the answer, so what follows it stays only if the body needs it.
        wanted = [head[-1]] if answer.is_body else [*_run_on_loading(head), *_apart_from(shown, tail)]
        kept = {*head, *_needed_by(wanted, head, tail, shown)}
        return with_only(kept - _imports_for_tests(kept, items), items, answer.code)
    return answer.code


def _replaces_solve(item: Statement) -> bool:
    return defines_solve(item.node) or (item.is_import and ENTRY_POINT in item.binds)


def _is_a_whole_script(items: list[Statement]) -> bool:
    """A copy of the record's script, whose fixtures `Script` can tell from its helpers."""
    return "observations" in bound_by(items) and "check" in bound_by(i for i in items if i.is_definition)


def _demonstration(head: list[Statement], tail: list[Statement]) -> set[Statement]:
    """What uses `solve`, talks to a user or runs tests, and whatever uses the results of that."""
    users = _by_name([*(item for item in head if item.is_definition), *tail], lambda item: item.reads)
    first = [*filter(_shows_or_tests, tail), *filter(_imports_a_tool, head + tail)]
    first += [item for name in _USED_BY_DEMONSTRATIONS for item in users.pop(name, [])]
    return _reached(first, lambda item: item.binds, users)


def _shows_or_tests(item: Statement) -> bool:
    if item.is_definition:
        return any(name.lower().startswith("test") for name in item.binds)
    if is_prose(item.node) or item.reads & {"print", "pprint", "__name__"}:
        return True
    return any(
        isinstance(node, ast.Assert | ast.Raise)
        or (isinstance(node, ast.Attribute) and node.attr in _PARTS_OF_A_PROGRAM)
        for node in ast.walk(item.node)
    )


def _imports_a_tool(item: Statement) -> bool:
    """A test runner, or a package that the sandbox does not have."""
    match item.node:
        case ast.Import(aliases):
            packages = {alias.name.partition(".")[0] for alias in aliases}
        case ast.ImportFrom(module):
            packages = {(module or "").partition(".")[0]}
        case _:
            return False
    return all(name in _TEST_RUNNERS or name not in sys.stdlib_module_names for name in packages)


def _run_on_loading(head: list[Statement]) -> list[Statement]:
    return [*(item for item in head if not item.is_definition), head[-1]]


def _apart_from(shown: set[Statement], tail: list[Statement]) -> list[Statement]:
    """What is neither the demonstration nor its data. It may be a setting that `solve` relies on."""
    used = _reached(
        shown.intersection(tail), lambda item: item.reads, _by_name(tail, lambda item: item.binds)
    )
    return [item for item in tail if item not in used or "setattr" in item.reads]


def _needed_by(
    wanted: list[Statement], head: list[Statement], tail: list[Statement], shown: set[Statement]
) -> set[Statement]:
    """With whatever sets or fills in a name that they read."""
    defined = {*bound_by(head), *vars(builtins)} - {ENTRY_POINT}
    own = bound_by(item for item in head + tail if not item.is_import)

    def names_set(item: Statement) -> Iterable[str]:
        if item not in shown or item.is_definition:
            return item.binds | item.changes
        if not item.reads & {ENTRY_POINT, "input"}:
            return item.binds | (item.changes & own)
        # `memo[n] = solve(n)` fills a table in, but `sum = solve(1)` only happens to take a name in use.
        return () if _shows_or_tests(item) else (item.binds - defined) | (item.changes & own)

    return _reached(
        wanted, lambda item: item.reads | item.binds & {ENTRY_POINT}, _by_name(head + tail, names_set)
    )


def _imports_for_tests(kept: set[Statement], items: list[Statement]) -> set[Statement]:
    """Such as `import pytest` above the function, when only the demonstration used it."""
    unused = {name for item in items for name in item.reads} - {name for item in kept for name in item.reads}
    return {item for item in kept if item.binds and item.binds <= unused and _imports_a_tool(item)}


def _by_name(
    items: Iterable[Statement], names: Callable[[Statement], Iterable[str]]
) -> dict[str, list[Statement]]:
    index = defaultdict(list)
    for item in items:
        for name in names(item):
            index[name].append(item)
    return index


def _reached(
    first: Iterable[Statement], names: Callable[[Statement], Iterable[str]], index: dict[str, list[Statement]]
) -> set[Statement]:
    """These, the statements that the index has under their names, and so on. It uses the index up."""
    reached: set[Statement] = set()
    pending = list(first)
    while pending:
        if (item := pending.pop()) not in reached:
            reached.add(item)
            pending += [other for name in names(item) for other in index.pop(name, [])]
    return reached
