"""A corpus as tasks, in splits that do not leak."""

from __future__ import annotations

import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING

from failuremap.model.errors import InputError, RefusedError, SandboxError
from failuremap.model.finding import Severity
from failuremap.model.grade import GradeStatus
from failuremap.model.record import Record, Rejected
from failuremap.model.task import RepairTask
from failuremap.output.destination import write_whole
from failuremap.output.tasks import card, files_named_by, task_line
from failuremap.rules.grading.parts import Parts
from failuremap.rules.likeness import sketch
from failuremap.rules.splits import Kinship, Tie, kin, split_of, tie_of_shape, ties
from failuremap.rules.verdict import inspect

if TYPE_CHECKING:
    from failuremap.workflows.grading.gradable import Assessed

_CARD = "README.md"


@dataclass(slots=True)
class Export:
    """Of the records `left_out`, the `faulty` would fail `verify`, and the machine failed the `unjudged`."""

    counts: dict[str, int]
    left_out: int = 0
    faulty: int = 0
    unjudged: int = 0
    credits: Counter[tuple[str, str]] = field(default_factory=Counter)


def export(
    entries: Iterable[Assessed],
    folder: str,
    shares: Mapping[str, float],
    seed: int,
    *,
    with_attempt: bool,
    name_the_left_out: Callable[[Record | Rejected, str], None],
) -> Export:
    """Tasks wait on disk, since any later record, even one that is left out, may link two of them."""
    files = {name: os.path.join(folder, f"{name}.jsonl") for name in shares}
    earlier = _earlier_files(folder, files.values())
    result, ids, own_ties = Export(dict.fromkeys(shares, 0)), set[str | None](), list[Tie]()
    with tempfile.TemporaryFile() as lines, tempfile.TemporaryFile() as scripts:
        links = _Links(scripts)
        for entry, obstacle in entries:
            fault = _fault(entry) or ("an earlier record has its id" if entry.id in ids else "")
            ids.add(entry.id)
            task: RepairTask | str = fault
            if isinstance(entry, Record):
                links.add(entry)
                task = fault or (
                    f"{obstacle.status}: {obstacle.reason}" if obstacle else _task(entry, with_attempt)
                )
            if isinstance(task, str):
                name_the_left_out(entry, task)
                result.left_out += 1
                result.faulty += bool(fault)
                result.unjudged += bool(obstacle and obstacle.status is GradeStatus.ERROR)
            elif isinstance(entry, Record):
                lines.write(task_line(task).encode())
                own_ties.append(kin(entry)[0])
                result.credits[task.creator, task.licence] += 1
        if not own_ties:
            raise (SandboxError if result.unjudged else RefusedError)(
                "no record could be exported, so nothing was written"
            )
        kinship = links.kinship()
        splits = [split_of(kinship.name_of(tie), shares, seed) for tie in own_ties]
        result.counts.update(Counter(splits))

        def lines_of(name: str) -> Iterator[bytes]:
            lines.seek(0)
            yield from (line for split, line in zip(splits, lines, strict=True) if split == name)

        readme = card(result.counts, shares, seed, result.credits, result.left_out).encode()
        try:
            os.makedirs(folder, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"cannot write {folder}: {error.strerror}") from None
        contents = {path: lines_of(name) for name, path in files.items()}
        write_whole({os.path.join(folder, _CARD): [readme], **contents}, obsolete=earlier)
    return result


class _Links:
    """What ties records together. A script is parsed only if it may be like one of another group."""

    def __init__(self, scripts: IO[bytes]) -> None:
        self._kinship = Kinship()
        self._scripts = scripts
        self._first_with: dict[int, Tie] = {}
        self._contested: set[int] = set()

    def add(self, record: Record) -> None:
        self._kinship.join(own := ties(record))
        for stage in record.stages:
            if self._first_with.setdefault(mark := sketch(stage.source), own[0]) != own[0]:
                self._contested.add(mark)
            self._scripts.write(json.dumps([mark, own[0], stage.source]).encode() + b"\n")

    def kinship(self) -> Kinship:
        self._scripts.seek(0)
        for mark, (kind, name), source in map(json.loads, self._scripts):
            if mark in self._contested:
                self._kinship.join([(kind, name), tie_of_shape(source)])
        return self._kinship


def _earlier_files(folder: str, to_write: Iterable[str]) -> list[str]:
    """The splits of an earlier export. Nothing else in the folder is ours to replace."""
    path = Path(folder, _CARD)
    names = files_named_by(path.read_text("utf-8", "replace") if path.is_file() else "")
    if names is None and os.path.lexists(path):
        raise InputError(f"{path} is not the card of an export, and would be replaced; name another folder")
    earlier = [os.path.join(folder, name) for name in names or ()]
    for file in (*to_write, *earlier):
        if os.path.isdir(file) or (file not in earlier and os.path.lexists(file)):
            raise InputError(f"{file} is not from an export, and would be replaced; name another folder")
    return earlier


def _fault(entry: Record | Rejected) -> str:
    findings = entry.findings if isinstance(entry, Rejected) else inspect(entry).findings
    return next((f"{item.code}: {item.message}" for item in findings if item.severity is Severity.ERROR), "")


def _task(record: Record, with_attempt: bool) -> RepairTask | str:
    """Or why there is none."""
    if not kin(record):
        return "it has neither a family nor an evaluation group, so nothing says what it would leak"
    try:
        parts = Parts.of(record)
    except SyntaxError as error:
        return f"a script cannot be parsed: {error.msg}"
    broken, attempt = parts.broken, parts.stages["attempt"]
    if broken.signature is None:
        return "its script defines no function solve"
    if broken.reads_fixtures:
        return "its solve reads N or the fixtures"
    helpers = broken.helpers(parts.wanted)
    return RepairTask(
        record.id,
        record.get("category"),
        record.get("family") or "",
        record.get("evaluation_group") or "",
        record.get("provenance", "created_by") or "",
        record.get("provenance", "license") or "",
        record.get("contract"),
        helpers,
        broken.function,
        attempt.function if with_attempt and attempt.has_solve else None,
        broken.signature,
        broken.as_a_test(helpers),
    )
