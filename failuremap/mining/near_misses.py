"""An attempt for a mined record: a part of the fix, or the fix with a small mistake in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from failuremap.guest.mutation.mutants import mutants_of
from failuremap.guest.mutation.operators import MISTAKES
from failuremap.mining.fix import Fix, behaviour_of
from failuremap.pools.steps import Steps
from failuremap.projects.mends import Mend, hunks_between, mends_of
from failuremap.projects.project_script import TESTS, ProjectScript
from failuremap.projects.script_trials import DOES_NOT_FINISH, Stop, tried
from failuremap.sandbox.options import Runner
from failuremap.syntax.parsing import tree_or_none

_MOST_PARTS, _MOST_MISTAKES = 4, 6
_GENERATED = "This attempt was generated. "
_PART = f"{_GENERATED}It is a part of the real fix."
_MISTAKE = f"{_GENERATED}It is the real fix with one small mistake put into it."
_NONE = f"{_GENERATED}No near miss was found, so it is the broken code again."


class NearMiss(NamedTuple):
    mends: tuple[Mend, ...]
    description: str


def near_miss(
    script: ProjectScript, fix: Fix, fixed: tuple[Mend, ...], failing: Sequence[bool], runner: Runner
) -> Steps[NearMiss]:
    """The candidate that passes most, but not all. `failing` says which checks `broken` fails."""
    tries = [check.tries[0] for check in script.checks[TESTS]]
    best, best_merit = NearMiss(script.mends, _NONE), (False, False, -1)
    seen = {_behaviour(script.mends), _behaviour(fixed), None}
    for description, candidates, most in (
        (_PART, _parts(script, fix), _MOST_PARTS),
        (_MISTAKE, _mistakes(script, fixed), _MOST_MISTAKES),
    ):
        repairs = list(islice(_distinct(candidates, seen), most))
        outcomes = yield from tried(replace(script, checks={}), repairs, tries, runner, stop=Stop.AT_A_HANG)
        for mends, own in zip(repairs, outcomes, strict=True):
            faults = [item.fault for item in own]
            if any(faults) and len(faults) == len(tries) and DOES_NOT_FINISH not in faults:
                mends_one = any(fails and not fault for fails, fault in zip(failing, faults, strict=True))
                is_sound = not any(
                    fault.startswith(("raises NameError", "raises Unbound")) for fault in faults
                )
                if (merit := (is_sound, mends_one, faults.count(""))) > best_merit:
                    best, best_merit = NearMiss(mends, description), merit
        if all(best_merit[:2]):
            break
    return best


def _behaviour(mends: Sequence[Mend]) -> str | None:
    trees = [tree_or_none(mend.text) for mend in mends]
    return (
        None if None in trees else "".join(behaviour_of(node) for tree in trees if tree for node in tree.body)
    )


def _distinct(candidates: Iterator[tuple[Mend, ...]], seen: set[str | None]) -> Iterator[tuple[Mend, ...]]:
    for mends in candidates:
        if (behaviour := _behaviour(mends)) not in seen:
            seen.add(behaviour)
            yield mends


def _parts(script: ProjectScript, fix: Fix) -> Iterator[tuple[Mend, ...]]:
    """The fix without one of its hunks, the last first."""
    for left_out in islice(reversed(fix.hunks), 4 * _MOST_PARTS):
        yield mends_of(script.files, [hunk for hunk in fix.hunks if hunk != left_out], script.mends)


def _mistakes(script: ProjectScript, fixed: tuple[Mend, ...]) -> Iterator[tuple[Mend, ...]]:
    """Mutants of the lines that the fix wrote, each line in turn."""
    found: dict[tuple[int, int], list[str]] = {}
    for index, mend in enumerate(fixed):
        old = "\n".join(str(script.files[mend.path]).split("\n")[mend.first - 1 : mend.last]) + "\n"
        written = {
            line for hunk in hunks_between("", mend.text, old) for line in range(hunk.start, hunk.end + 1)
        }
        if written and tree_or_none(mend.text):
            for node, text in mutants_of(mend.text, MISTAKES):
                if node.lineno - 1 in written:
                    found.setdefault((index, node.lineno), []).append(text)
    for turn in range(max(map(len, found.values()), default=0)):
        for (index, _), texts in found.items():
            for text in texts[turn : turn + 1]:
                yield (
                    *fixed[:index],
                    fixed[index]._replace(text=text.rstrip("\n") + "\n"),
                    *fixed[index + 1 :],
                )
