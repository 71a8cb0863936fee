"""Matching checks between two versions of a record, and finding what the newer one has lost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from failuremap.model.finding import Code, Finding, Severity
from failuremap.model.oracle import ORACLE_FIELD, as_oracle
from failuremap.model.pairing import paired
from failuremap.model.record import Observation, Record
from failuremap.model.values import brief, literal
from failuremap.rules.review.reading import checks

OldAndNew = tuple[Observation | None, Observation | None]
Variants = Mapping[int, Sequence[Observation]]  # the checks that a script makes with each N
_MOST_NAMED = 5


def paired_checks(old: Sequence[Observation], new: Sequence[Observation]) -> list[OldAndNew]:
    """Pair old checks with new ones by label.

    Unpaired checks with the same values are paired as relabelled.
    """
    pairs = [(before, after) for before, after in paired(old, new)]
    added = defaultdict(list)
    for position, (before, after) in reversed(list(enumerate(pairs))):
        if after and not before:
            added[literal(list(after[1:]))].append(position)
    for position, (before, after) in enumerate(pairs):
        if before and not after and (partners := added.get(literal(list(before[1:])))):
            partner = partners.pop()
            pairs[position], pairs[partner] = (before, pairs[partner][1]), (None, None)
    return [pair for pair in pairs if any(pair)]


def losses(old: Record, new: Record) -> Iterator[Finding]:
    """A warning for each loss that shows without a run: checks, a stage or the oracle."""
    if lost := [
        before.check for before, after in paired_checks(checks(old), checks(new)) if before and not after
    ]:
        names = ", ".join(map(brief, lost[:_MOST_NAMED])) + (", ..." if len(lost) > _MOST_NAMED else "")
        yield _weakened(f"{len(lost):,} of its {len(checks(old)):,} checks: {names}", "/checks")
    for stage in (stage for stage in old.stages if new.stage(stage.name) is None):
        yield _weakened(f"its stage {brief(stage.name)}", "/implementations")
    if as_oracle(old.get(ORACLE_FIELD)) and not as_oracle(new.get(ORACLE_FIELD)):
        yield _weakened("its oracle", "")


def lost_variants(old: Variants, new: Variants, *, fewer_checks: int) -> Iterator[Finding]:
    """Warnings for variants that are gone, have become copies of another, or have fewer checks.

    `fewer_checks` is how many the recorded variant lost. That is reported elsewhere, so it is discounted.
    """
    if gone := sorted(old.keys() - new.keys()):
        yield _weakened(f"the variant N = {', '.join(map(str, gone))}", "/implementations")
    elif _distinct(new) < _distinct(old):
        what = f"variants: it had {_distinct(old)} with distinct checks, and now has {_distinct(new)}"
        yield _weakened(what, "/implementations")
    if thinner := [n for n in new if n in old and len(old[n]) - len(new[n]) > fewer_checks]:
        yield _weakened(f"checks of the variant N = {', '.join(map(str, thinner))}", "/implementations")


def _distinct(variants: Variants) -> int:
    return len({literal([[item.check, item.expected] for item in made]) for made in variants.values()})


def _weakened(what: str, place: str) -> Finding:
    return Finding(Code.WEAKENED, f"this record has lost {what}", place, severity=Severity.WARNING)
