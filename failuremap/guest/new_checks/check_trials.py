"""For `fmap new`: how each stage fares with each check, and which mutant to take for an attempt."""

from __future__ import annotations

import ast
import gc
import json
import sys
import time
from contextlib import suppress
from itertools import islice
from zlib import crc32

from ..messages import Message
from ..mutation.bench import PROGRAM_FILE, Budget
from ..mutation.mutants import Site, constants_in, mutants_of
from ..mutation.operators import MISTAKES
from ..mutation.repair_edits import REPAIR_EDITS
from ..mutation.step_meter import Exhausted, metered
from ..requests import Attempt, Attempts, ObstacleError, StageOutcome, Trial, Tried

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any

    from ..mutation.bench import Bench
    from ..requests import FindAttempts, Stages, TryChecks

_HANGS = "does not finish"
_STEPS_A_SECOND = 1_000_000  # `fixed` may take so many for one check, for each second of the timeout
_SLOW_CHECKS = 3  # after so many have run out, the rest get only the harness's usual steps
_MOST_PRINTED = 20_000
_STEPS_FOR_MUTANTS, _ENOUGH_MUTANTS = 8_000_000, 150
_STEPS_OF_A_CHECK, _STEPS_TO_COMPILE = 300, 15  # what the harness costs, and each character of a mutant
_LONGER_FOR_ANY = 5  # how many times as long the search may go on while it has found nothing
_MOST_MUTATED = 32_000_000  # characters of one statement's mutants, all of which `mutants_of` remembers
_HEADROOM = 4 << 20  # bytes that a stage must leave for our own work
_MOST_OFFERED, _ENOUGH_FALLBACKS = 5, 20


def try_checks(bench: Bench, request: TryChecks) -> Tried:
    stages = {stage: loaded_stage(bench, request.stages, stage) for stage in request.stages.programs}
    fixed, trials, too_slow = stages.pop("fixed"), [], 0
    for text in request.checks:
        check = compile(text, "checks.py", "exec")
        room = int(_STEPS_A_SECOND * bench.timeout) if too_slow < _SLOW_CHECKS else request.usual_steps
        seen = {"fixed": fixed.observed(check, Budget(room, bench.timeout / 3))}
        steps = bench.meter.spent
        too_slow += steps == room
        limit = max(request.usual_steps, _rounded_up(max(min(10 * steps, _STEPS_A_SECOND), 2 * steps)))
        if seen["fixed"]["passed"]:
            seen |= _of_each(bench, stages, check, limit, steps)
            if any(item["is_stuck"] for item in seen.values()):
                limit = _rounded_up(max(1_000, 2 * steps))
                seen |= _of_each(bench, stages, check, limit, steps)
        outcomes = {stage: _summary(item) for stage, item in seen.items()}
        trials.append(Trial(steps, limit, outcomes))
    return Tried(tuple(trials))


def _of_each(bench: Bench, stages: dict[str, Any], check: CodeType, limit: int, steps: int) -> dict[str, Any]:
    budget = Budget(limit, 0.25 + limit * 1e-6 if steps < limit / 100 else bench.timeout / 2)
    return {name: stage.observed(check, budget) for name, stage in stages.items()}


def _summary(seen: dict[str, Any]) -> StageOutcome:
    return StageOutcome(
        passed=seen["passed"],
        hangs=not seen["passed"] and seen["actual"] == _HANGS,
        is_stuck=seen["is_stuck"],
        actual=json.dumps(seen["actual"], ensure_ascii=False)[:100],
        actual_digest=crc32(json.dumps(seen["actual"]).encode()),
        expected_digest=crc32(json.dumps(seen["expected"]).encode()) if "expected" in seen else None,
    )


def _rounded_up(number: int) -> int:
    """Round up to two significant digits."""
    unit: int = 10 ** max(0, len(str(number)) - 2)
    return -(-number // unit) * unit


class _Rank(Message):
    """How good an attempt a failing mutant would make. The greatest is the best."""

    is_more_than_slow: bool
    mends_a_check: bool
    never_hangs: bool
    differs_from_broken: bool
    checks_passed: int


class _Mutant(Message):
    """A program in which one statement has changed from `old` to `new`, at a `node` of `old`."""

    before: str
    old: str
    new: str
    after: str
    node: Any


def find_attempts(bench: Bench, request: FindAttempts) -> Attempts:
    programs, trier = request.stages.programs, _Trier(bench, request)
    ranked: list[tuple[_Rank, _Mutant]] = []
    has_a_good_one, fallbacks = False, 0
    for tried, mutant in enumerate(_mutants(programs["broken"], programs["fixed"], bench.target)):
        if trier.has_spent(1 if ranked else _LONGER_FOR_ANY) or (has_a_good_one and tried > _ENOUGH_MUTANTS):
            break
        text = mutant.before + mutant.new + mutant.after
        if rank := trier.rank(text, only_if_it_mends=fallbacks >= _ENOUGH_FALLBACKS):
            ranked.append((rank, mutant))
            has_a_good_one |= all(rank)
            fallbacks += rank.differs_from_broken
    ranked.sort(key=lambda item: item[0], reverse=True)
    return Attempts(tuple(_attempt(mutant) for _, mutant in ranked[:_MOST_OFFERED]))


class _Trier:
    def __init__(self, bench: Bench, request: FindAttempts) -> None:
        self._steps, self._start = 0, time.process_time()
        self._bench = bench
        self._preamble = _preamble(request.stages, "broken")
        self._failing, self._passing = (
            [(compile(text, "checks.py", "exec"), steps) for text, steps in checks]
            for checks in (request.failing, request.passing)
        )
        broken = loaded_stage(bench, request.stages, "broken")
        self._of_broken = self._seen(broken, self._failing)
        broken.names.clear()

    def has_spent(self, budgets: int) -> bool:
        """Whether the search must stop.

        Steps decide, so the attempt is the same under any load. The deadline is for work that steps do not
        count.
        """
        seconds = time.process_time() - self._start
        return max(self._steps / _STEPS_FOR_MUTANTS, seconds / self._bench.timeout) > budgets

    def rank(self, mutant: str, *, only_if_it_mends: bool) -> _Rank | None:
        self._steps += _STEPS_TO_COMPILE * len(mutant)
        try:
            stage = _Stage(self._bench, metered(mutant, PROGRAM_FILE), self._preamble)
            try:
                return self._rank(stage, only_if_it_mends)
            finally:
                stage.names.clear()  # whatever it has hoarded would wait for a collection of cycles
        except BaseException as error:  # it does not load: it may even exit, or fill the memory
            is_full = isinstance(error, (MemoryError, RuntimeError))
        if is_full:
            sys.modules.pop("repair", None)
            gc.collect()
        return None

    def _rank(self, stage: _Stage, only_if_it_mends: bool) -> _Rank | None:
        seen = self._seen(stage, self._failing)
        mends = any(item["passed"] for item in seen)
        if only_if_it_mends and not mends:
            return None
        differs = seen != self._of_broken
        seen += self._seen(stage, self._passing)
        hangs = [item["actual"] == _HANGS for item in seen if not item["passed"]]
        if not hangs or any(item["is_stuck"] for item in seen):
            return None
        return _Rank(not all(hangs), mends, not any(hangs), differs, len(seen) - len(hangs))

    def _seen(self, stage: _Stage, checks: list[tuple[CodeType, int]]) -> list[dict[str, Any]]:
        seen = []
        for check, steps in checks:
            seen.append(stage.observed(check, Budget(2_000 + 5 * steps, 0.25 + steps * 5e-6)))
            self._steps += self._bench.meter.spent + _STEPS_OF_A_CHECK
            if seen[-1]["is_stuck"]:  # it cannot be the attempt
                break
        return seen


def _mutants(source: str, fixed: str, target: str) -> Iterator[_Mutant]:
    """The mutants of `broken`. Edits to the lines that the real fix changed come first: the bug is there.

    Each statement is mutated alone, so that the work does not grow with the square of the program's size.
    """
    kept, lines = {line.strip() for line in fixed.split("\n")}, source.split("\n")
    suspect = {number for number, line in enumerate(lines) if line.strip() not in kept}
    constants = list(dict.fromkeys(constants_in(source)))[:12]
    for is_near in (True, False):
        for first, end in _statements(source, target):
            if is_near and suspect.isdisjoint(range(first, end)):
                continue
            before, old = "".join(f"{line}\n" for line in lines[:first]), "\n".join(lines[first:end])
            after = source[len(before) + len(old) :]
            mutants = mutants_of(old, [*MISTAKES, *REPAIR_EDITS], constants)
            for node, new in islice(mutants, _MOST_MUTATED // len(old)):
                if (first + node.lineno - 1 in suspect) is is_near:
                    yield _Mutant(before, old, new, after, node)


def _statements(source: str, target: str) -> list[tuple[int, int]]:
    """The lines of each statement, as the ends of a slice: the target, other definitions, and then data."""
    nodes: list[Any] = ast.parse(source).body
    nodes.sort(key=lambda node: (getattr(node, "name", "") != target, not hasattr(node, "name")))
    return [
        (min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) - 1, node.end_lineno)
        for node in nodes
    ]


def _attempt(mutant: _Mutant) -> Attempt:
    """The mutant, with needless brackets removed from the edit alone."""
    site = Site(mutant.old, ())
    head, tail = site.around(mutant.node)
    old, new = site.bare(mutant.node), mutant.new[len(head) : len(mutant.new) - len(tail)]
    with suppress(SyntaxError):
        bare = ast.unparse(ast.parse(new))
        for text in (bare, f"({bare})"):
            with suppress(SyntaxError):
                if ast.dump(ast.parse(head + text + tail)) == ast.dump(ast.parse(mutant.new)):
                    return Attempt(mutant.before + head + text + tail + mutant.after, old, bare)
    return Attempt(mutant.before + mutant.new + mutant.after, old, new)


def loaded_stage(bench: Bench, stages: Stages, stage: str) -> _Stage:
    try:
        return _Stage(bench, metered(stages.programs[stage], PROGRAM_FILE), _preamble(stages, stage))
    except (Exception, SystemExit) as error:
        raise ObstacleError(f"{stage} cannot be loaded: {type(error).__name__}: {error}"[:300]) from None


class _Stage:
    """A loaded program, with the harness and whatever else its checks need."""

    def __init__(self, bench: Bench, program: CodeType, preamble: list[CodeType]) -> None:
        self._bench, self._program, self._preamble = bench, program, preamble
        self.names = self._loaded()

    def observed(self, check: CodeType, budget: Budget) -> dict[str, Any]:
        """As `_observed`. A stage that keeps all the memory is stuck too, and is loaded afresh."""
        self.names = self.names or self._loaded()
        with suppress(MemoryError):
            seen = _observed(self._bench, self.names, check, budget)
            if seen["actual"] != _HANGS or _has_headroom():
                return seen
        self.names.clear()
        gc.collect()
        return {"is_stuck": True, "actual": _HANGS, "passed": False}

    def _loaded(self) -> dict[str, Any]:
        names = self._bench.loaded(self._program)
        for code in self._preamble:
            exec(code, names)
        return names


def _has_headroom() -> bool:
    for _ in range(2):
        with suppress(MemoryError):
            return bool(bytes(_HEADROOM))
        gc.collect()
    return False


def _preamble(stages: Stages, stage: str) -> list[CodeType]:
    harness = compile(stages.harness, "checks.py", "exec", dont_inherit=True)
    return [metered(stages.for_checks[stage], "checks.py"), harness]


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
