"""For `fmap new`: how each stage fares with each check, and which mutant to take for an attempt."""

from __future__ import annotations

import ast
import json
import sys
import time
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from .bench import PROGRAM_FILE, Budget, UnauditableError
from .guesses import GUESSES
from .meter import Exhausted, metered
from .mutants import Site, constants_in, mutants_of
from .operators import MISTAKES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any

    from .bench import Bench

_HANGS = "does not finish"
_STEPS_A_SECOND = 1_000_000  # `fixed` may take so many for one check, for each second of the timeout
_SLOW_CHECKS = 3  # after so many have run out, the rest get only the harness's usual steps
_MOST_PRINTED = 20_000
_STEPS_FOR_MUTANTS, _ENOUGH_MUTANTS = 8_000_000, 150
_STEPS_OF_A_CHECK, _STEPS_TO_COMPILE = 300, 15  # what the harness costs, and each character of a mutant
_MOST_OFFERED, _ENOUGH_FALLBACKS = 5, 20


def loaded_stage(bench: Bench, stage: str) -> dict[str, Any]:
    """The globals of a stage, with the harness and whatever else its checks need."""
    try:
        return _loaded(bench, metered(bench.orders["programs"][stage], PROGRAM_FILE), _preamble(bench, stage))
    except Exception as error:
        raise UnauditableError(f"{stage} cannot be loaded: {type(error).__name__}: {error}"[:300]) from None


def _preamble(bench: Bench, stage: str) -> list[CodeType]:
    harness = compile(bench.orders["harness"], "checks.py", "exec", dont_inherit=True)
    return [metered(bench.orders["for_checks"][stage], "checks.py"), harness]


def _loaded(bench: Bench, program: CodeType, preamble: list[CodeType]) -> dict[str, Any]:
    names = bench.loaded(program)
    for code in preamble:
        exec(code, names)
    return names


def _observed(bench: Bench, names: dict[str, Any], check: CodeType, budget: Budget) -> dict[str, Any]:
    """Run one check, and return its observation.

    It `is_stuck` if it is too slow or prints too much for its steps.
    """
    start, made = time.process_time(), len(names["observations"])
    has_raised, error = bench.run(lambda: exec(check, names), budget)
    is_stuck = time.process_time() - start > budget.seconds or sys.stdout.tell() > _MOST_PRINTED
    seen = {"is_stuck": is_stuck, **(names["observations"][made:] or [{}])[0]}
    if has_raised and isinstance(error, Exhausted):
        return seen | {"actual": _HANGS, "passed": False}
    if has_raised:
        cause = f"{type(error).__name__} as its values are made"
        return seen | {"actual": cause, "expected": cause, "passed": False}
    return seen


def try_checks(bench: Bench) -> dict[str, Any]:
    """For each check, the steps of `fixed`, the limit to set, and each stage's outcome."""
    orders, too_slow = bench.orders, 0
    stages = {stage: loaded_stage(bench, stage) for stage in orders["programs"]}
    fixed, found = stages.pop("fixed"), []
    for text in orders["checks"]:
        check = compile(text, "checks.py", "exec")
        room = int(_STEPS_A_SECOND * orders["timeout"]) if too_slow < _SLOW_CHECKS else orders["steps"]
        seen = {"fixed": _observed(bench, fixed, check, Budget(room, orders["timeout"] / 3))}
        steps = bench.meter.spent
        too_slow += steps == room
        limit = max(orders["steps"], _rounded_up(max(min(10 * steps, _STEPS_A_SECOND), 2 * steps)))
        if seen["fixed"]["passed"]:
            seen |= _of_each(bench, stages, check, limit, steps)
            if any(item["is_stuck"] for item in seen.values()):
                limit = _rounded_up(max(1_000, 2 * steps))
                seen |= _of_each(bench, stages, check, limit, steps)
        outcomes = {stage: _summary(item) for stage, item in seen.items()}
        found.append({"steps": steps, "limit": limit, "outcomes": outcomes})
    return {"trials": found}


def _of_each(bench: Bench, stages: dict[str, Any], check: CodeType, limit: int, steps: int) -> dict[str, Any]:
    budget = Budget(limit, 0.25 + limit * 1e-6 if steps < limit / 100 else bench.orders["timeout"] / 2)
    return {stage: _observed(bench, names, check, budget) for stage, names in stages.items()}


def _summary(seen: dict[str, Any]) -> list[Any]:
    text = json.dumps(seen["actual"], ensure_ascii=False)
    digests = [
        crc32(json.dumps(seen[key]).encode()) if key in seen else None for key in ("actual", "expected")
    ]
    return [seen["passed"], seen["is_stuck"], text[:100], *digests]


def _rounded_up(number: int) -> int:
    """Round up to two significant digits."""
    unit: int = 10 ** max(0, len(str(number)) - 2)
    return -(-number // unit) * unit


class _Rank(NamedTuple):
    """How good an attempt a failing mutant would make. The greatest is the best."""

    is_more_than_slow: bool
    mends_a_check: bool
    never_hangs: bool
    differs_from_broken: bool
    checks_passed: int


def find_attempts(bench: Bench) -> dict[str, Any]:
    """Mutants of `broken` that fail, the best first. Each comes with the old and new text of its edit."""
    source, trier = bench.orders["programs"]["broken"], _Trier(bench)
    ranked: list[tuple[_Rank, Any, str]] = []
    has_a_good_one, fallbacks = False, 0
    for tried, (node, mutant) in enumerate(_mutants(source, bench.orders["programs"]["fixed"])):
        if ranked and (trier.is_spent or (has_a_good_one and tried > _ENOUGH_MUTANTS)):
            break
        if rank := trier.rank(mutant, only_if_it_mends=fallbacks >= _ENOUGH_FALLBACKS):
            ranked.append((rank, node, mutant))
            has_a_good_one |= all(rank)
            fallbacks += rank.differs_from_broken
    ranked.sort(key=lambda item: item[0], reverse=True)
    return {"attempts": [_edit(source, node, mutant) for _, node, mutant in ranked[:_MOST_OFFERED]]}


class _Trier:
    def __init__(self, bench: Bench) -> None:
        self._steps, self._deadline = 0, time.process_time() + bench.orders["timeout"]
        self._bench = bench
        self._preamble = _preamble(bench, "broken")
        self._failing, self._passing = (
            [(compile(text, "checks.py", "exec"), steps) for text, steps in bench.orders[key]]
            for key in ("failing", "passing")
        )
        self._of_broken = self._seen(loaded_stage(bench, "broken"), self._failing)

    @property
    def is_spent(self) -> bool:
        """Whether the search must stop.

        Steps decide, so the attempt is the same under any load. The deadline is for work that steps do not
        count.
        """
        return self._steps > _STEPS_FOR_MUTANTS or time.process_time() > self._deadline

    def rank(self, mutant: str, *, only_if_it_mends: bool) -> _Rank | None:
        self._steps += _STEPS_TO_COMPILE * len(mutant)
        try:
            names = _loaded(self._bench, metered(mutant, PROGRAM_FILE), self._preamble)
        except Exception:
            return None
        seen = self._seen(names, self._failing)
        mends = any(item["passed"] for item in seen)
        if only_if_it_mends and not mends:
            return None
        differs = seen != self._of_broken
        seen += self._seen(names, self._passing)
        hangs = [item["actual"] == _HANGS for item in seen if not item["passed"]]
        if not hangs or any(item["is_stuck"] for item in seen):
            return None
        return _Rank(not all(hangs), mends, not any(hangs), differs, len(seen) - len(hangs))

    def _seen(self, names: dict[str, Any], checks: list[tuple[CodeType, int]]) -> list[dict[str, Any]]:
        seen = []
        for check, steps in checks:
            seen.append(_observed(self._bench, names, check, Budget(2_000 + 5 * steps, 0.25 + steps * 5e-6)))
            self._steps += self._bench.meter.spent + _STEPS_OF_A_CHECK
        return seen


def _mutants(source: str, fixed: str) -> Iterator[tuple[Any, str]]:
    """The mutants of `broken`. Edits to the lines that the real fix changed come first: the bug is there."""
    kept = {line.strip() for line in fixed.split("\n")}
    suspect = {number for number, line in enumerate(source.split("\n"), 1) if line.strip() not in kept}
    constants = list(dict.fromkeys(constants_in(source)))[:12]
    for is_near in (True, False)[not suspect :]:
        for node, mutant in mutants_of(source, [*MISTAKES, *GUESSES], constants):
            if (node.lineno in suspect) is is_near:
                yield node, mutant


def _edit(source: str, node: Any, mutant: str) -> list[str]:
    """[The mutant, the old text, the new text], with needless brackets removed from the edit alone."""
    site = Site(source, ())
    before, after = site.around(node)
    old, new = site.bare(node), mutant[len(before) : len(mutant) - len(after)]
    with suppress(SyntaxError):
        bare = ast.unparse(ast.parse(new))
        for text in (bare, f"({bare})"):
            with suppress(SyntaxError):
                if ast.dump(ast.parse(before + text + after)) == ast.dump(ast.parse(mutant)):
                    return [before + text + after, old, bare]
    return [mutant, old, new]
