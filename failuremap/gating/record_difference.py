"""Matching checks between two versions of a record, and finding what the newer one has lost.

What changed in a record, in the order in which a person reads it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from failuremap.gating.record_lines import checks, expectation, fields, lines_in, recording_lines, tally
from failuremap.record.check_pairs import paired
from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import brief, literal, same
from failuremap.record.record import ORACLE_FIELD, Observation, Record, as_oracle
from failuremap.syntax.sequence_diff import edits, narrowed, written
from failuremap.verifying.rows import Section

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


_UNSEEN = Section("form", ("~ only in how it is written, such as line ends or the layout of the result",))
_NO_LINE_END = "\\ no line end after the last line"


def difference(old: Record | None, new: Record) -> tuple[Section, ...]:
    """The diff between two versions of a record that are known to differ. `old` is None for a new one.

    If either has no stages, as with a malformed record, they are compared field by field.
    """
    if old is None:
        old = replace(new, stages=(), data={})
    elif not (old.stages and new.stages):
        old, new = replace(old, stages=()), replace(new, stages=())
    sections = (*_fields(old, new), *_sources(old, new), _checks(old, new), *_recordings(old, new))
    return tuple(section for section in sections if section.lines) or (_UNSEEN,)


def outline(record: Record, mark: str) -> tuple[Section, ...]:
    """The title and stages of a record that was added or removed, with `mark` (+ or -) on each line."""
    title = [record.data["title"]] if isinstance(record.data.get("title"), str) else []
    lines = [*title, *(f"{stage.name} {tally(stage)}" for stage in record.stages)]
    return (Section("the record", _marked(mark, lines)),) if lines else ()


def _marked(mark: str, lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{mark} {line}" for line in lines)


def _compared(title: str, old: Sequence[str], new: Sequence[str], *, numbered: bool = False) -> Section:
    return Section(title, tuple(written(edits(old, new).items(), new, numbered=numbered)))


def _fields(old: Record, new: Record) -> Iterator[Section]:
    before, after = fields(old), fields(new)
    for name in after | before:
        yield _compared(name, before.get(name, []), after.get(name, []))


def _script(source: str) -> list[str]:
    return lines_in(source) + ([] if source.endswith("\n") else [_NO_LINE_END])


def _sources(old: Record, new: Record) -> Iterator[Section]:
    before, after = ({stage.name: _script(stage.source) for stage in side.stages} for side in (old, new))
    kept = {name: edits(before[name], after[name]) for name in after if name in before}
    common = set.intersection(*map(set, kept.values())) if len(kept) > 1 else set()
    for name in list(kept)[:1]:
        chosen = [item for item in kept[name].items() if item[0] in common]
        yield Section(
            f"source of all stages ({', '.join(kept)})", tuple(written(chosen, after[name], numbered=True))
        )
    first = next(iter(after), "")
    for name, lines in after.items():
        if name in kept:
            chosen = [item for item in kept[name].items() if item[0] not in common]
            yield Section(f"source of {name}", tuple(written(chosen, lines, numbered=True)))
        elif name == first:
            yield Section(f"source of {name}, a new stage", _marked("+", lines))
        else:
            yield _compared(
                f"source of {name}, a new stage, beside {first}", after[first], lines, numbered=True
            )
    for stage in (stage for stage in old.stages if stage.name not in after):
        yield Section(f"stage {stage.name}", ("- lost, with its source and its recording",))


def _checks(old: Record, new: Record) -> Section:
    lines = []
    for before, after in paired_checks(checks(old), checks(new)):
        if before and after and before.check != after.check:
            lines.append(f"~ relabelled {before.check!r} as {after.check!r}")
        elif before and after and not same(before.expected, after.expected):
            was, now = narrowed(literal(before.expected), literal(after.expected))
            lines.append(f"~ changed {after.check!r}: it expected {was}, and now expects {now}")
        elif before and not after:
            lines.append(f"- lost {expectation(before)}")
        elif after and not before:
            lines.append(f"+ added {expectation(after)}")
    return Section("the checks", tuple(lines))


def _recordings(old: Record, new: Record) -> Iterator[Section]:
    """A diff of each stage's recording, with no context lines but the first, which sums the stage up."""
    for stage in new.stages:
        earlier = old.stage(stage.name)
        before, after = recording_lines(old, earlier) if earlier else [], recording_lines(new, stage)
        lines = [line for line in _compared("", before, after).lines if line[0] in "-+"]
        if lines and before[:1] == after[:1]:
            lines.insert(0, f"  {after[0]}")
        yield Section(f"recording of {stage.name}", tuple(lines))
