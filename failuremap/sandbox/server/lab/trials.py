"""For `fmap new`: how each stage fares with each check, and which mutant to take for an attempt."""

from __future__ import annotations

import ast
import json
import sys
import time
from contextlib import suppress
from itertools import islice
from zlib import crc32

from .bench import PROGRAM_FILE, Budget, UnauditableError, compiled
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
_MOST_MUTANTS, _STEPS_FOR_MUTANTS, _STEPS_TO_COMPILE = 2_000, 12_000_000, 10
_MOST_OFFERED = 5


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
    """A check `is_stuck` if it takes time or prints that a count of steps would not cut short."""
    start, made = time.process_time(), len(names["observations"])
    has_raised, error = bench.run(lambda: exec(check, names), budget)
    is_stuck = time.process_time() - start > budget.seconds or sys.stdout.tell() > _MOST_PRINTED
    if has_raised or len(names["observations"]) == made:
        actual = _HANGS if isinstance(error, Exhausted) else f"cannot be set up: {type(error).__name__}"
        return {"actual": actual, "passed": False, "is_stuck": is_stuck}
    return {**names["observations"][-1], "is_stuck": is_stuck}


def try_checks(bench: Bench) -> dict[str, Any]:
    """For each check, the steps of `fixed`, the limit to set, and each stage's outcome with its digest."""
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
    return [seen["passed"], seen["is_stuck"], text[:100], crc32(json.dumps(seen["actual"]).encode())]


def _rounded_up(number: int) -> int:
    """To two digits."""
    unit: int = 10 ** max(0, len(str(number)) - 2)
    return -(-number // unit) * unit


def find_attempts(bench: Bench) -> dict[str, Any]:
    """Mutants of `broken` that fail, the best first. Each comes with the old and new text of its edit.

    The best fails by more than being slow, mends a check, never hangs, and passes the most.
    """
    orders, ranked, spent = bench.orders, [], 0
    source, preamble = orders["programs"]["broken"], _preamble(bench, "broken")
    checks = [(compile(text, "checks.py", "exec"), steps, passes) for text, steps, passes in orders["checks"]]
    checks.sort(key=lambda check: check[2])
    for node, mutant in islice(_mutants(source, orders["programs"]["fixed"]), _MOST_MUTANTS):
        if spent > _STEPS_FOR_MUTANTS and ranked:
            break
        spent += _STEPS_TO_COMPILE * len(source)
        seen: list[dict[str, Any]] = []
        with suppress(Exception):
            names = _loaded(bench, compiled(mutant), preamble)  # type: ignore[arg-type]
            for check, steps, broken_passes in checks:
                mends = any(item["passed"] for item in seen)
                if broken_passes and not mends and len(ranked) >= _MOST_OFFERED:
                    break
                seen.append(_observed(bench, names, check, Budget(2_000 + 5 * steps, 0.25 + steps * 5e-6)))
                spent += bench.meter.spent + 100
        if not all(item["passed"] for item in seen) and not any(item["is_stuck"] for item in seen):
            hangs = [item["actual"] == _HANGS for item in seen if not item["passed"]]
            mends = any(item["passed"] and not check[2] for item, check in zip(seen, checks))
            rank = (not all(hangs), mends, not any(hangs), sum(item["passed"] for item in seen))
            ranked.append((rank, node, mutant))
    ranked.sort(key=lambda item: item[0], reverse=True)
    return {"attempts": [_edit(source, node, mutant) for _, node, mutant in ranked[:_MOST_OFFERED]]}


def _mutants(source: str, fixed: str) -> Iterator[tuple[Any, str]]:
    """Edits to the lines that the real fix changed come first: that is where the bug is."""
    kept = {line.strip() for line in fixed.split("\n")}
    suspect = {number for number, line in enumerate(source.split("\n"), 1) if line.strip() not in kept}
    constants = list(dict.fromkeys(constants_in(source)))[:12]
    for is_near in (True, False)[not suspect :]:
        for node, mutant in mutants_of(source, [*MISTAKES, *GUESSES], constants):
            if (node.lineno in suspect) is is_near:
                yield node, mutant


def _edit(source: str, node: Any, mutant: str) -> list[str]:
    """Without the brackets that pasting has left, but with the rest of the source as it was."""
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
