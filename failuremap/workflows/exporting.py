"""A corpus as tasks, in splits that do not leak."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from failuremap.model.errors import InputError, RefusedError, SandboxError
from failuremap.model.finding import Severity
from failuremap.model.grade import GradeStatus
from failuremap.model.record import Record, Rejected
from failuremap.model.task import RepairTask
from failuremap.output.destination import destination
from failuremap.output.tasks import card, files_named_by, task_line
from failuremap.rules.grading.parts import Parts
from failuremap.rules.splits import Kinship, Tie, kin, split_of, ties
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
    earlier = _earlier_files(folder, [f"{name}.jsonl" for name in shares])
    result, kinship, ids, own_ties = (
        Export(dict.fromkeys(shares, 0)),
        Kinship(),
        set[str | None](),
        list[Tie](),
    )
    with tempfile.TemporaryFile("w+", encoding="ascii") as lines, ExitStack() as files:
        for entry, obstacle in entries:
            fault = _fault(entry) or ("an earlier record has its id" if entry.id in ids else "")
            ids.add(entry.id)
            task: RepairTask | str = fault
            if isinstance(entry, Record):
                kinship.join(ties(entry))
                task = fault or (
                    f"{obstacle.status}: {obstacle.reason}" if obstacle else _task(entry, with_attempt)
                )
            if isinstance(task, str):
                name_the_left_out(entry, task)
                result.left_out += 1
                result.faulty += bool(fault)
                result.unjudged += bool(obstacle and obstacle.status is GradeStatus.ERROR)
            elif isinstance(entry, Record):
                lines.write(task_line(task))
                own_ties.append(kin(entry)[0])
                result.credits[task.creator, task.licence] += 1
        if not own_ties:
            raise (SandboxError if result.unjudged else RefusedError)(
                "no record could be exported, so nothing was written"
            )
        readme = files.enter_context(destination(os.path.join(folder, _CARD)))
        streams = {
            name: files.enter_context(destination(os.path.join(folder, f"{name}.jsonl"))) for name in shares
        }
        lines.seek(0)
        for tie, line in zip(own_ties, lines, strict=True):
            streams[split := split_of(kinship.name_of(tie), shares, seed)].write(line)
            result.counts[split] += 1
        readme.write(card(result.counts, shares, seed, result.credits, result.left_out))
    for name in set(earlier) - {f"{name}.jsonl" for name in shares}:  # it would overlap the new splits
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, name))
    return result


def _earlier_files(folder: str, to_write: Iterable[str]) -> list[str]:
    """The splits of an earlier export. Nothing else in the folder is ours to replace."""
    path = Path(folder, _CARD)
    earlier = files_named_by(path.read_text("utf-8", "replace")) if path.is_file() else []
    if earlier is None:
        raise InputError(f"{path} is not the card of an export, and would be replaced; name another folder")
    for name in to_write:
        if name not in earlier and os.path.lexists(file := os.path.join(folder, name)):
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
