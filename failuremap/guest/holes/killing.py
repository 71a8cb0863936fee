"""Where in a program a number is ever negative.

Most mutants that survive only put `abs` or `max(0, ...)` round a number that never is. One run of the
reference shows which those are, and they need not be run at all.

Which mutants the checks let through, and which lines of the reference they never run.
"""

from __future__ import annotations

import ast
import builtins
from itertools import islice

from ..mutation.bench import PROGRAM_FILE, Budget, UnauditableError, compiled, covering
from ..mutation.mutants import mutants_of
from ..mutation.operators import MISTAKES, VALUES, hide_a_sign
from ..mutation.repair_edits import GUESSES
from ..mutation.step_meter import call_of, metered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..mutation.bench import Bench


class Signs(ast.NodeTransformer):
    """Rewrites a program so that it adds to `met` each place where `abs` or `max(0, ...)` could matter."""

    def __init__(self, source: str) -> None:
        self.met: set[str] = set()
        self._places = {mutant: _place(node) for node, mutant in mutants_of(source, [(hide_a_sign, VALUES)])}
        self._watched = set(self._places.values())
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


_STEPS_OF_A_SHARE = 10_000_000
_STEPS_TO_COMPILE = 30  # for each character
_MOST_MUTANTS = 3_000


def kill(bench: Bench) -> dict[str, Any]:
    """Run the checks on the mutants in the range `orders["share"]`, and report the survivors.

    If that is None, take as many of the first mutants as fit one share's budget. That first share also runs
    the reference, and the others are given what it learnt as `orders["baseline"]`.
    """
    orders = bench.orders
    source, share = orders["program"], orders["share"]
    signs = Signs(source)
    baseline = orders["baseline"] or _baseline(bench, signs)
    bench.budgets = {n: Budget(*budget) for n, budget in zip(bench.variants, baseline["budgets"])}
    negative = set(baseline["negative"])
    mutants = _mutants(orders)
    if share is None:
        cost = bench.budgets[next(iter(bench.variants))].steps // 5 + _STEPS_TO_COMPILE * len(source)
        share = (0, max(8, _STEPS_OF_A_SHARE // cost))
    for_extra = _budget_for_extra(bench) if orders["extra"] else None
    tried, survivors = 0, []
    for mutant in mutants[share[0] : share[1]]:
        program = compiled(mutant)
        tried += program is not None
        passes = program and (not signs.could_differ(mutant, negative) or bench.passes(program))
        if program and passes and (not for_extra or bench.passes_extra(program, for_extra)):
            survivors.append(mutant)
    return {
        "all": len(mutants),
        "end": share[1],
        "tried": tried,
        "survivors": survivors,
        "baseline": baseline,
    }


def _baseline(bench: Bench, signs: Signs) -> dict[str, Any]:
    """Run the reference, for each variant's budget, where it meets a negative number, and what never runs."""
    source, ran = bench.orders["program"], set[int]()
    bench.pace_by(covering(signs.visit(ast.parse(source)), ran))
    return {
        "budgets": [(budget.steps, budget.seconds) for budget in bench.budgets.values()],
        "negative": sorted(signs.met),
        "never_run": [line for top in ast.parse(source).body for line in _never_run(top, ran)],
    }


def _mutants(orders: dict[str, Any]) -> list[str]:
    operators = GUESSES if orders["guesses"] else MISTAKES
    edited = (mutant for _, mutant in mutants_of(orders["program"], operators, orders["constants"]))
    return [*islice(edited, _MOST_MUTANTS), *orders["rivals"]]


def _budget_for_extra(bench: Bench) -> Budget:
    if not bench.passes_extra(metered(bench.orders["program"], PROGRAM_FILE), bench.ample):
        raise UnauditableError("the reference fails the extra tests")
    return Budget.after(bench.meter.spent, bench.orders["timeout"] / 10)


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
