"""Records as tasks for a model, and the split of each."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO

from failuremap.model.finding import Severity
from failuremap.model.record import Record, Rejected
from failuremap.model.task import RepairTask
from failuremap.rules.grading.parts import Parts
from failuremap.rules.likeness import sketch
from failuremap.rules.splits import Kinship, Tie, kin, split_of, tie_of_shape, ties
from failuremap.rules.verdict import inspect

_NO_KIN = "it has neither a family nor an evaluation group, so nothing says what it would leak"


@dataclass(frozen=True, slots=True)
class NoTask:
    """Why a record is not a task. `is_faulty` says that it would also fail `verify`."""

    reason: str
    is_faulty: bool = False


class TaskMaker:
    """Makes tasks and their splits. Give it every entry: even one that is no task may link two that are.

    `scripts` is a temporary file. `needs_kin` leaves out records with no family or group, as splits must.
    """

    def __init__(self, scripts: IO[bytes], *, with_attempt: bool = False, needs_kin: bool = True) -> None:
        self._links = _Links(scripts)
        self._with_attempt = with_attempt
        self._needs_kin = needs_kin
        self._ids: set[str | None] = set()
        self._own_ties: list[Tie] = []

    def add(self, entry: Record | Rejected, obstacle: str = "") -> RepairTask | NoTask:
        """`obstacle` is the caller's own reason to leave the entry out."""
        fault = _fault(entry) or ("an earlier record has its id" if entry.id in self._ids else "")
        self._ids.add(entry.id)
        if isinstance(entry, Rejected):
            return NoTask(fault, is_faulty=True)
        tie = self._links.add(entry)
        if reason := fault or obstacle or (_NO_KIN if self._needs_kin and not kin(entry) else ""):
            return NoTask(reason, is_faulty=bool(fault))
        if isinstance(task := _task(entry, self._with_attempt), RepairTask):
            self._own_ties.append(tie)
        return task

    def splits(self, shares: Mapping[str, float], seed: int) -> list[str]:
        """The split of each task that `add` gave, in order."""
        kinship = self._links.kinship()
        return [split_of(kinship.name_of(tie), shares, seed) for tie in self._own_ties]


class _Links:
    """What ties records together. A script is parsed only if it may be like one of another group."""

    def __init__(self, scripts: IO[bytes]) -> None:
        self._kinship = Kinship()
        self._scripts = scripts
        self._first_with: dict[int, Tie] = {}
        self._contested: set[int] = set()

    def add(self, record: Record) -> Tie:
        """Note a record's ties, and return one by which its set of linked records can be found."""
        self._kinship.join(own := ties(record))
        for stage in record.stages:
            if self._first_with.setdefault(mark := sketch(stage.source), own[0]) != own[0]:
                self._contested.add(mark)
            self._scripts.write(json.dumps([mark, own[0], stage.source]).encode() + b"\n")
        return own[0]

    def kinship(self) -> Kinship:
        self._scripts.seek(0)
        for mark, (kind, name), source in map(json.loads, self._scripts):
            if mark in self._contested:
                self._kinship.join([(kind, name), tie_of_shape(source)])
        return self._kinship


def _fault(entry: Record | Rejected) -> str:
    findings = entry.findings if isinstance(entry, Rejected) else inspect(entry).findings
    return next((f"{item.code}: {item.message}" for item in findings if item.severity is Severity.ERROR), "")


def _task(record: Record, with_attempt: bool) -> RepairTask | NoTask:
    try:
        parts = Parts.of(record)
    except SyntaxError as error:
        return NoTask(f"a script cannot be parsed: {error.msg}")
    broken, attempt = parts.broken, parts.stages["attempt"]
    if broken.signature is None:
        return NoTask("its script defines no function solve")
    if broken.reads_fixtures:
        return NoTask("its solve reads N or the fixtures")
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
