"""Which mutants the checks let through, and which lines of the reference they never run."""

from __future__ import annotations

import ast
import builtins
from itertools import islice

from ..mutation.bench import PROGRAM_FILE, Budget, compiled, covering
from ..mutation.mutants import mutants_of
from ..mutation.operators import MISTAKES, VALUES, hide_a_sign
from ..mutation.repair_edits import REPAIR_EDITS
from ..mutation.step_meter import call_of, metered
from ..requests import Baseline, Killed, ObstacleError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator
    from typing import Any

    from ..hidden_test_types import Suite
    from ..mutation.bench import Bench
    from ..requests import Kill, Mutants

_STEPS_OF_A_SHARE = 10_000_000
_STEPS_TO_COMPILE = 30  # for each character
_MOST_MUTANTS = 3_000
_STEPS_WORTH_SAVING = 300_000  # in a mutant's budgets for all variants but the first


def kill(bench: Bench, request: Kill) -> Killed:
    source, extra = request.mutants.program, request.extra
    signs = Signs(source)
    baseline = request.baseline or _baseline(bench, source, signs)
    bench.budgets = {n: Budget(*budget) for n, budget in zip(bench.variants, baseline.budgets)}
    negative, mutants = set(baseline.negative), _sources_of(request.mutants)
    cost = bench.budgets[bench.first_variant].steps // 5 + _STEPS_TO_COMPILE * len(source)
    start, end = request.share or (0, max(8, _STEPS_OF_A_SHARE // cost))
    for_extra = _budget_for_extra(bench, source, extra) if extra else bench.ample
    variants = [n for n in bench.variants if n not in baseline.put_off]
    tried, survivors = 0, []
    for mutant in mutants[start:end]:
        if program := compiled(mutant):
            tried += 1
            passes = not signs.could_differ(mutant, negative) or bench.passes(program, variants)
            if passes and (not extra or bench.passes_extra(program, extra, for_extra)):
                survivors.append(mutant)
    return Killed(len(mutants), end, tried, tuple(survivors), baseline)


def _baseline(bench: Bench, source: str, signs: Signs) -> Baseline:
    ran: set[int] = set()
    bench.pace_by(covering(signs.visit(ast.parse(source)), ran))
    others = list(bench.variants)[1:]
    are_costly = sum(bench.budgets[n].steps for n in others) > _STEPS_WORTH_SAVING and not bench.record.taken
    return Baseline(
        budgets=tuple((budget.steps, budget.seconds) for budget in bench.budgets.values()),
        negative=tuple(sorted(signs.met)),
        never_run=tuple(line for top in ast.parse(source).body for line in _never_run(top, ran)),
        put_off=tuple(others) if are_costly else (),
    )


def _sources_of(mutants: Mutants) -> list[str]:
    operators = REPAIR_EDITS if mutants.by_repair_edits else MISTAKES
    edited = (mutant for _, mutant in mutants_of(mutants.program, operators, mutants.constants))
    return [*islice(edited, _MOST_MUTANTS), *mutants.rivals]


def _budget_for_extra(bench: Bench, reference: str, extra: Suite) -> Budget:
    if not bench.passes_extra(metered(reference, PROGRAM_FILE), extra, bench.ample):
        raise ObstacleError("the reference fails the extra tests")
    return Budget.after(bench.meter.spent, bench.timeout / 10)


def _never_run(node: ast.AST, ran: set[int]) -> Iterator[int]:
    """The first line of each block, or rest of a block, that never ran."""
    has_stopped = False
    for child in ast.iter_child_nodes(node):
        is_missed = isinstance(child, ast.stmt) and child.lineno not in ran
        if is_missed and not has_stopped:
            yield child.lineno  # type: ignore[attr-defined]
        elif not is_missed:
            yield from _never_run(child, ran)
        has_stopped = is_missed


class Signs(ast.NodeTransformer):
    """Rewrites a program so that it adds to `met` each place where `abs` or `max(0, ...)` could matter.

    Most mutants that survive only put one of those round a number that is never negative. One run of the
    reference shows which they are, and they need not be run at all. Only the places of mutants `among` those
    given are watched.
    """

    def __init__(self, source: str, among: Container[str] | None = None) -> None:
        self.met: set[str] = set()
        self._places = {mutant: _place(node) for node, mutant in mutants_of(source, [(hide_a_sign, VALUES)])}
        self._watched = {place for mutant, place in self._places.items() if among is None or mutant in among}
        vars(builtins)["__fmap_sign__"] = self._note

    def could_differ(self, mutant: str, met: set[str]) -> bool:
        """Whether the mutant might have acted otherwise, in a run that `met` these places."""
        return mutant not in self._places or self._places[mutant] in met

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if isinstance(node, ast.expr) and _place(node) in self._watched:
            return call_of("__fmap_sign__", node, ast.Constant(_place(node), lineno=1, col_offset=0))
        return node

    def _note(self, value: Any, place: str) -> Any:
        if not ((type(value) is int and value >= 0) or (type(value) is float and value > 0)):
            self.met.add(place)
        return value


def _place(node: Any) -> str:
    return f"{node.lineno} {node.col_offset} {node.end_lineno} {node.end_col_offset}"
