"""Finding new or changed records whose script is nearly that of a record in another family and group."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from failuremap.corpus.json_parsing import parse
from failuremap.corpus.kinship import Tie, kin
from failuremap.corpus.loader import validated
from failuremap.gating.changes import Comparison, Entry, reread
from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import pointer
from failuremap.record.record import Record
from failuremap.syntax.near_duplicates import shape, sketch

_Kin = frozenset[Tie]


def near_duplicates(comparison: Comparison) -> dict[Entry, Finding]:
    """A warning for each changed record that nearly repeats the script of an unrelated record.

    Parsing is slow, so only scripts with equal sketches, one of them in a changed record, are parsed.
    """
    changed = comparison.only_now
    kins: dict[int, set[_Kin]] = defaultdict(set)
    for entry, record in _records(changed):
        for mark in entry.sketches:
            kins[mark].add(frozenset(kin(record)))
    suspects = [entry for entry in comparison.left_alone if not kins.keys().isdisjoint(entry.sketches)]
    owners: dict[str, dict[_Kin, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    scripts: dict[Entry, list[tuple[str, str, _Kin]]] = defaultdict(list)
    for entry, record in _records([*suspects, *changed]):
        own = frozenset(kin(record))
        for stage in record.stages:
            if any(map(own.isdisjoint, others := kins.get(sketch(stage.source), set()))):
                others.add(own)
                owners[form := shape(stage.source)][own].append(entry)
                scripts[entry].append((stage.name, form, own))
    found: dict[Entry, Finding] = {}
    for entry in changed:
        for name, form, own in scripts[entry]:
            strangers = (
                item for theirs, items in owners[form].items() if own.isdisjoint(theirs) for item in items
            )
            if other := next((item for item in strangers if item.id != entry.id), None):
                found.setdefault(entry, _finding(name, other))
    return found


def _records(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Record]]:
    for entry, piece in reread(entries):
        if isinstance(record := validated(parse(piece)), Record):
            yield entry, record


def _finding(stage: str, other: Entry) -> Finding:
    message = (
        f"apart from names, comments, layout and N, this is a script of {other.id} ({other.origin}), "
        "which shares neither its family nor its evaluation group"
    )
    place = pointer("implementations", stage, "source")
    return Finding(Code.NEAR_DUPLICATE, message, place, stage, Severity.WARNING)
