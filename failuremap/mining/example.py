"""The failing example that a prompt shows, and its variations, which tell a repair from a special case."""

from __future__ import annotations

import ast
import copy
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from failuremap.mining import pruning
from failuremap.mining.assertions import all_assertions, assertions_of
from failuremap.mining.learning import Learnt
from failuremap.pools.steps import Steps, together
from failuremap.projects.mends import Mend
from failuremap.projects.project_script import Check, ProjectScript, Try
from failuremap.projects.script_trials import DOES_NOT_FINISH, tried
from failuremap.projects.varied_tests import (
    Function,
    Variation,
    body_holding,
    demanding,
    functions_in,
    variations_of,
    with_siblings,
)
from failuremap.record.json_values import shortened
from failuremap.sandbox.options import Runner
from failuremap.syntax.parsing import tree_or_none

SUFFIX = "_example"
_LONGEST_CONTEXT = 5_000
_MOST_TRIES, _MOST_GROUPS = 5, 8
_SECONDS = 0.25


def failing_statement(learning_text: str, failure: Learnt) -> int | None:
    """Which statement of the test's own body failed, counted from 0."""
    tree = tree_or_none(learning_text)
    function = functions_in(tree).get(failure.definition) if tree else None
    ends = [node.end_lineno or 0 for node in function.body] if function and failure.line else []
    return next((index for index, end in enumerate(ends) if end >= failure.line), None)


def cut_down(function: Function, failing: int | None) -> Function:
    """A copy of the test that ends with the assertion that fails, and has only what that needs."""
    example = copy.deepcopy(function)
    example.name += SUFFIX
    body = example.body
    asserting = (
        index for index, node in enumerate(body) if index >= (failing or 0) and any(all_assertions(node))
    )
    last = next(asserting, failing or 0 if failing is not None else len(body) - 1)
    own = {
        node.id
        for node in ast.walk(example)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    own |= {item.arg for item in example.args.args} - {"self"}
    kept, needed = [body[last]], _names_in(body[last])
    for index in reversed(range(last)):
        node, names = body[index], _names_in(body[index])
        if isinstance(node, ast.Assign) and all(isinstance(target, ast.Name) for target in node.targets):
            is_needed = not needed.isdisjoint(
                _names_in(node) & own if _calls(node) else map(ast.unparse, node.targets)
            )
        elif _only_asserts(node):
            is_needed = bool(names & own & needed) and _may_change_something(node, own & needed)
        else:
            is_needed = not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        if is_needed or index == failing:
            kept.insert(0, node)
            needed |= names
    example.body = kept
    return example


def placed_after(tree: ast.Module, function: Function, example: Function) -> Function:
    """Put a copy of the example into the file, after the test that it was cut from."""
    own = copy.deepcopy(example)
    body = body_holding(tree, function)
    body.insert(body.index(function) + 1, own)
    return own


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _calls(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Call) for part in ast.walk(node))


def _only_asserts(node: ast.stmt) -> bool:
    return bool(assertions_of(node) or (isinstance(node, ast.With) and assertions_of(node.items[0])))


def _may_change_something(node: ast.stmt, names: set[str]) -> bool:
    """Whether it uses one of these variables other than by calling it, or by comparing it as it is."""
    parts = (
        node.body
        if isinstance(node, ast.With)
        else [o for item in assertions_of(node) for o in item.operands]
    )
    walked = [inner for part in parts if not isinstance(part, ast.Name) for inner in ast.walk(part)]
    called = [part.func for part in walked if isinstance(part, ast.Call)]
    return any(isinstance(part, ast.Name) and part.id in names and part not in called for part in walked)


def text_of(example: Function, case: Learnt, trees: Mapping[str, ast.Module]) -> str:
    """The example as a reader needs it: what it uses of the tests' files, its parameters, and its code."""
    shown = copy.copy(example)
    shown.name = example.name.removesuffix(SUFFIX)
    shown.decorator_list = [item for item in example.decorator_list if "mark." not in ast.unparse(item)]
    shown.body = [_without_a_message(node) for node in example.body]
    lines = [f"{name} = {case.parameters.get(name) or text}" for name, text in case.shown.items()]
    given = ["# It is called with:", *(f"#   {line}" for line in lines)] if lines else []
    context = _context(shown, case, trees)
    return "\n\n".join([*context, "\n".join([*given, ast.unparse(shown)])])


def _without_a_message(node: ast.stmt) -> ast.stmt:
    return ast.Assert(node.test) if isinstance(node, ast.Assert) else node


def _context(example: Function, case: Learnt, trees: Mapping[str, ast.Module]) -> list[str]:
    """The imports, helpers and fixtures that it uses, the nearest first until there is no more room."""
    path, *classes, _ = case.test.split("::")
    owners = {*classes, *case.definition.split(".")[:-1]}
    paths = dict.fromkeys([case.file, path, *(name for name in trees if name.endswith("conftest.py"))])
    candidates = [node for name in paths if name in trees for node in _offered_by(trees[name], owners)]
    words, kept, room = pruning.words_in(example) | {"setUp", "setup_method"}, {}, _LONGEST_CONTEXT
    while ready := [node for node in candidates if node not in kept and pruning.names_set_by(node) & words]:
        for node in ready:
            fits = len(text := ast.unparse(node)) <= room
            kept[node] = text if fits else ""
            room -= len(kept[node])
            words |= pruning.words_in(node) if fits else set()
    imports = [
        kept[node] for node in candidates if node in kept and isinstance(node, ast.Import | ast.ImportFrom)
    ]
    others = [kept[node] for node in candidates if node in kept and kept[node] not in imports]
    return list(filter(None, ["\n".join(dict.fromkeys(imports)), *others]))


def _offered_by(tree: ast.Module, owners: set[str]) -> Iterator[ast.stmt]:
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and node.name in owners:
            yield from (member for member in node.body if not pruning.is_a_test(member))
        elif not (pruning.is_a_test(node) or any(map(pruning.is_a_test, getattr(node, "body", ())))):
            yield node


def with_variations(
    script: ProjectScript, fixed: Sequence[Mend], path: str, definition: str, run: Try, runner: Runner
) -> Steps[tuple[dict[str, str], list[Check]]]:
    """The file with the variations that tell `broken` from `fixed`, and a check for each varied literal.

    A repair need agree with `fixed` on only one try of each check. That fails a special case of any literal,
    and leaves room for a right repair that differs from the real one outside what the tests ask.
    """
    tree = ast.parse(script.files[path])
    example = functions_in(tree)[definition]
    variations = variations_of(example, run)
    text = with_siblings(tree, example, [item.function for item in variations])
    script = replace(script, files={**script.files, path: text})
    runs = [run._replace(demands={}), *(item.run for item in variations)]
    (seen,) = yield from tried(script, [fixed], runs, runner, reports=True, seconds=_SECONDS)
    demanded = [
        demanding(item, outcome.report, run.demands) for item, outcome in zip(runs, seen, strict=False)
    ]
    if not (demanded and demanded[0]):
        return {}, []
    candidates = [item._replace(run=own) for item, own in zip(variations, demanded[1:], strict=False) if own]
    tries = [demanded[0], *(item.run for item in candidates)]
    (after,), (before,) = yield from together(
        tried(script, [mends], tries, runner, seconds=_SECONDS, seed=1) for mends in (fixed, script.mends)
    )
    groups: dict[tuple[int, ...], list[Variation]] = defaultdict(list)
    for item, passed, failed in zip(candidates, after[1:], before[1:], strict=False):
        if not passed.fault and _kind_of(failed.fault) == _kind_of(before[0].fault) != "":
            groups[item.place if len(item.place) == 1 else ()].append(item)
    kept = [items[:_MOST_TRIES] for items in groups.values()][:_MOST_GROUPS]
    if before and before[0].fault == DOES_NOT_FINISH:
        kept = [items[:1] for items in kept[:1]]
    checks = [Check(_label(items[0]), "passes", tuple(item.run for item in items), True) for items in kept]
    siblings = [item.function for items in kept for item in items]
    return {path: with_siblings(tree, example, siblings)}, checks


def _kind_of(fault: str) -> str:
    """A variation must fail as the example does, or it may show another change that the commit made."""
    return fault.partition(":")[0] if fault.startswith("raises") else fault.partition(" ")[0]


def _label(variation: Variation) -> str:
    was = shortened(variation.changes[0][0], 40) if len(variation.changes) == 1 else "two of its values"
    return f"the example, with a change to {was}"
