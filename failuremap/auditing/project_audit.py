"""The audit of a record that holds a project. Variations of its own tests prove a mutant wrong."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from failuremap.auditing.audits import Audit, AuditStatus, Survivor
from failuremap.grading.mutation_runs import Subject
from failuremap.grading.reference import ReferenceKind
from failuremap.guest.mutation.mutants import mutants_of
from failuremap.guest.mutation.operators import MISTAKES
from failuremap.guest.requests import ObstacleError
from failuremap.pools.steps import Steps, together
from failuremap.projects.mends import Mend
from failuremap.projects.project_script import TESTS, ProjectScript, Try, expected_of, repair_of
from failuremap.projects.script_trials import DOES_NOT_FINISH, Stop, tried
from failuremap.projects.varied_tests import Variation, demanding, functions_in, variations_of, with_siblings
from failuremap.sandbox.options import Runner
from failuremap.syntax.parsing import tree_or_none
from failuremap.syntax.statement_splitting import line_span
from failuremap.syntax.statements import statements

_MOST_MUTANTS, _AT_ONCE, _MOST_VARIED_TESTS = 60, 10, 6
_SECONDS = 0.25  # for a variation
_Mutant = tuple[Mend, ...]


def audited_project(audit: Audit, subject: Subject) -> Steps[Audit]:
    broken, fixed = (ProjectScript.of(subject.record, stage) for stage in ("broken", "fixed"))
    if not (broken and fixed):
        raise ObstacleError("it holds a project, and has no fixed stage to take for right")
    runner = Runner(subject.exam.calibration.jobs.options.runner)
    every = list(_mutants(fixed.mends, broken.mends, subject.record.targets))
    if not (mutants := every[:: len(every) // _MOST_MUTANTS + 1]):
        raise ObstacleError("the reference has nothing to mutate")
    tries = [check.tries[0] for check in broken.checks.get(TESTS, ())]
    script = replace(broken, checks={})
    faults = yield from _first_faults(script, mutants, tries, runner, 1)
    alive = [mutant for mutant, fault in zip(mutants, faults, strict=True) if fault is None]
    script, varied = yield from _varied(script, fixed.mends, tries if alive else [], runner)
    faults = yield from _first_faults(script, alive, [item.run for item in varied], runner, _SECONDS)
    holes: dict[int, Survivor] = {}
    failed = unproven = 0
    for mutant, fault in zip(alive, faults, strict=True):
        if fault is None or fault[1] in ("", DOES_NOT_FINISH):
            unproven += 1
        elif fault[0] not in holes:
            if (yield from subject.graded(repair_of(mutant))).failure:
                failed += 1
            else:
                holes[fault[0]] = _survivor(mutant, fixed.mends, varied[fault[0]], fault[1])
    return replace(
        audit,
        status=AuditStatus.WEAK if holes else AuditStatus.HELD,
        reference=ReferenceKind.FIXED,
        mutants=len(mutants),
        killed=len(mutants) - len(alive) + failed,
        unproven=unproven,
        survivors=tuple(holes.values()),
    )


def _mutants(fixed: Sequence[Mend], broken: Sequence[Mend], targets: Sequence[str]) -> Iterator[_Mutant]:
    """Of the targets; and in a class, only of the members that the fix changes."""
    trees = [tree for mend in broken if (tree := tree_or_none(mend.text))]
    unchanged = {ast.dump(node) for tree in trees for top in tree.body for node in (top, *_members(top))}
    for index, mend in enumerate(fixed):
        own = (
            item.node
            for item in statements(tree_or_none(mend.text) or ast.Module([], []))
            if item.binds & {*targets}
        )
        changed = (node for top in own for node in _members(top) or [top] if ast.dump(node) not in unchanged)
        if lines := {line for span in map(line_span, changed) for line in range(span.start, span.stop)}:
            for node, text in mutants_of(mend.text, MISTAKES):
                if node.lineno - 1 in lines:
                    yield (*fixed[:index], mend._replace(text=text), *fixed[index + 1 :])


def _members(node: ast.stmt) -> list[ast.stmt]:
    return node.body if isinstance(node, ast.ClassDef) else []


def _first_faults(
    script: ProjectScript, mutants: Sequence[_Mutant], tries: Sequence[Try], runner: Runner, seconds: float
) -> Steps[list[tuple[int, str] | None]]:
    """For each mutant, which try it fails and how; or None. The words are empty if it ends the whole run."""
    if not tries:
        return [None] * len(mutants)
    shares = yield from together(
        tried(script, mutants[at : at + _AT_ONCE], tries, runner, stop=Stop.AT_A_FAULT, seconds=seconds)
        for at in range(0, len(mutants), _AT_ONCE)
    )
    outcomes = (own for share in shares for own in share)
    return [
        (0, "") if not own else (len(own) - 1, own[-1].fault) if own[-1].fault else None for own in outcomes
    ]


def _varied(
    script: ProjectScript, fixed: Sequence[Mend], tries: Sequence[Try], runner: Runner
) -> Steps[tuple[ProjectScript, list[Variation]]]:
    """The script with variations of its first tests, and those of them that `fixed` passes every time."""
    files, found = dict(script.files), list[tuple[Variation, Try]]()
    for run in list({run.test: run for run in reversed(tries)}.values())[::-1][:_MOST_VARIED_TESTS]:
        path, _, name = run.test.partition("::")
        tree = tree_or_none(str(files.get(path, "")))
        if tree and (function := functions_in(tree).get(name.replace("::", "."))):
            own = variations_of(function, run, 1_000 + len(found))
            files[path] = with_siblings(tree, function, [item.function for item in own])
            found += ((item, run) for item in own)
    if not found:
        return script, []
    script = replace(script, files=files)
    runs = [item.run for item, _ in found]
    (seen,) = yield from tried(script, [fixed], runs, runner, reports=True, seconds=_SECONDS)
    varied = [
        item._replace(run=demanded)
        for (item, like), outcome in zip(found, seen, strict=False)
        if (demanded := demanding(item.run, outcome.report, like.demands))
    ]
    (again,) = yield from tried(
        script, [fixed], [item.run for item in varied], runner, seconds=_SECONDS, seed=1
    )
    return script, [item for item, outcome in zip(varied, again, strict=False) if not outcome.fault]


def _survivor(mutant: _Mutant, fixed: Sequence[Mend], variation: Variation, fault: str) -> Survivor:
    test = re.sub(r"_\d+$", "", variation.run.test.partition("::")[2])
    changes = " and ".join(f"{new} for {old}" for old, new in variation.changes)
    code, other = ("\n\n".join(mend.text for mend in mends) for mends in (mutant, fixed))
    expected = expected_of(variation.run).removeprefix("gives ").replace("passes", "what fixed gives")
    return Survivor(code, f"{test}, with {changes},", expected, fault.removeprefix("gives "), other, None)
