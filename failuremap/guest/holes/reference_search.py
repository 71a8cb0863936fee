"""With no reference: looking a few edits from `broken` and `attempt` for programs that pass.

The program that passes most checks is edited next. Where the two stages differ is where the bug was thought
to be, so those lines come first. Other lines are edited only in the stages themselves, or after progress.
"""

from __future__ import annotations

import time
from itertools import islice

from ..codec.printable import shown
from ..mutation.bench import Budget, compiled
from ..mutation.mutants import constants_in, mutants_of, tidied
from ..mutation.operators import MISTAKES
from ..mutation.repair_edits import REPAIR_EDITS
from ..requests import Found
from ..value_parts import contents_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..mutation.bench import Bench
    from ..requests import Search

_MOST_PROGRAMS, _MOST_STEPS = 8_000, 40_000_000
_STEPS_TO_COMPILE = 10  # for each character
_MOST_EDITS = 4
_TURN = 150  # programs that are tried of one parent before a better one can take over
_MOST_FOUND = 20
_MOST_CONSTANTS = 12  # of each type


def search(bench: Bench, request: Search) -> Found:
    searcher = _Searcher(bench, request.stages)
    return Found(tuple(searcher.found()), searcher.tried, tuple(searcher.constants))


class _Parent:
    def __init__(self, children: Iterator[str], score: int, edits: int) -> None:
        self.children, self.score, self.edits = children, score, edits
        self.turns = 0

    @property
    def rank(self) -> tuple[int, int]:
        """A sort key, lowest first.

        Turns already taken count against it, so that no dead end takes the search.
        """
        return self.turns // 3 - self.score, self.edits


class _Searcher:
    def __init__(self, bench: Bench, stages: tuple[str, ...]) -> None:
        self.tried = self._steps = 0
        self._bench = bench
        self._stages = stages
        self._common = set.intersection(*(set(stage.split("\n")) for stage in self._stages))
        self._behaviours: set[str] = set()
        self._parents: list[_Parent] = []
        self._budget = Budget.after(0)
        self.constants: list[Any] = []

    def found(self) -> list[str]:
        """Search, and return the first program that passes, with any others that turn up soon after."""
        self._study_the_stages()
        found: dict[str, None] = {}
        last_try = _MOST_PROGRAMS
        while self._parents and self.tried < last_try and self._steps < _MOST_STEPS:
            parent = min(self._parents, key=lambda parent: parent.rank)
            parent.turns += 1
            children = list(islice(parent.children, _TURN))
            if len(children) < _TURN:
                self._parents.remove(parent)
            for child in children:
                if self._steps < _MOST_STEPS and self._passes(child, parent.score, parent.edits + 1):
                    found[tidied(child)] = None
                    last_try = min(last_try, self.tried + 2 * _TURN)
        return sorted(found, key=len)[:_MOST_FOUND]

    def _study_the_stages(self) -> None:
        """Run the stages, to learn what a run costs and which constants the checks pass to `solve`."""
        seen: list[Any] = [value for stage in self._stages for value in constants_in(stage)]
        recorded = self._bench.first_variant

        def note(solve: Any, arguments: Any, named: Any) -> Any:
            seen.extend(islice(contents_of([*arguments, *named.values()]), 200))
            return solve(*arguments, **named)

        for program in filter(None, map(compiled, self._stages)):
            start = time.process_time()
            self._bench.observations(
                program,
                recorded,
                self._bench.ample,
                impatient=False,
                around=None if self._bench.record.taken else note,
            )
            budget = Budget.after(2 * min(self._bench.meter.spent, _MOST_STEPS), time.process_time() - start)
            self._budget = max(self._budget, budget, key=lambda budget: budget.steps)
        for kind in (str, int, float):
            self.constants += list(dict.fromkeys(value for value in seen if type(value) is kind))[
                :_MOST_CONSTANTS
            ]
        for stage in self._stages:
            self._passes(stage, -1, 0)

    def _passes(self, source: str, best_so_far: int, edits: int) -> bool:
        """Whether the program passes. One that fails in a new way is kept, to be edited further."""
        program, score, passes = compiled(source), 0, False
        self.tried += 1
        self._steps += _STEPS_TO_COMPILE * len(source)
        if program is None:
            return False
        for n in self._bench.variants:
            passes, made = self._bench.observations(program, n, self._budget, impatient=False)
            self._steps += self._bench.meter.spent
            score += sum(bool(item.get("passed")) for item in made)
            if not passes:
                break
        if passes:
            return True
        behaviour = f"{score} {[shown(item.get('actual')) for item in made[:100]]}"
        if edits == 0 or (behaviour not in self._behaviours and edits < _MOST_EDITS and made):
            self._behaviours.add(behaviour)
            self._parents.append(_Parent(self._children(source, anywhere=score > best_so_far), score, edits))
        return False

    def _children(self, source: str, *, anywhere: bool) -> Iterator[str]:
        source = tidied(source)
        suspect = {number for number, line in enumerate(source.split("\n"), 1) if line not in self._common}
        mutants = list(mutants_of(source, [*MISTAKES, *REPAIR_EDITS], self.constants))
        yield from (mutant for node, mutant in mutants if node.lineno in suspect)
        yield from (mutant for node, mutant in mutants if node.lineno not in suspect and anywhere)
