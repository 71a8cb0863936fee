"""What changed in a record, in the order in which a person reads it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from failuremap.gating.record_lines import checks, expectation, fields, lines_in, recording_lines, tally
from failuremap.record.check_pairs import paired
from failuremap.record.json_values import literal, same
from failuremap.record.record import Observation, Origin, Record
from failuremap.syntax.sequence_diff import edits, narrowed, written
from failuremap.verifying.rows import Revision
from failuremap.writing.escaping import inert

OldAndNew = tuple[Observation | None, Observation | None]
_NO_LINE_END = "\\ no line end after the last line"


@dataclass(frozen=True, slots=True)
class Section:
    """One part of a difference. Each line starts with `-`, `+`, `~` for changed, `@` or a space."""

    title: str
    lines: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Difference:
    id: str | None
    origin: Origin
    change: Revision
    sections: tuple[Section, ...]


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


def lines_of(sections: Iterable[Section]) -> tuple[str, ...]:
    """The sections as printable lines: each title at the margin, and its lines indented below it."""
    lines: list[str] = []
    for section in sections:
        lines += (section.title, *(f"  {line}" for line in section.lines))
    return tuple(map(inert, lines))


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


_UNSEEN = Section("form", ("~ only in how it is written, such as line ends or the layout of the result",))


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
