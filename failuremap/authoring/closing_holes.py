"""Auditing a case folder, and `fmap audit --fix`, which adds the checks that close its holes."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from failuremap.auditing.auditor import Auditor
from failuremap.auditing.audits import Audit, AuditStatus
from failuremap.auditing.pasted_observe import calls_observe, observe_for
from failuremap.authoring.case_folder import FIELDS_FILE, read_folder
from failuremap.authoring.drafts import Draft
from failuremap.authoring.packing import attested
from failuremap.authoring.recording import Attestation, as_read, described, first_runs
from failuremap.errors import InputError, RefusedError, UnjudgedError
from failuremap.grading.oracles import Oracles
from failuremap.record.json_values import counted
from failuremap.record.record import KNOWN_STAGES, Origin, Record
from failuremap.syntax.dependence import needed
from failuremap.syntax.parsing import parsed
from failuremap.syntax.statements import statements
from failuremap.verifying.rows import Status
from failuremap.verifying.verifier import Verifier
from failuremap.writing.destinations import write_whole
from failuremap.writing.notices import warn

_MOST_ROUNDS = 25
_TO_APPROVE = (
    "no check was added, since no oracle's valid() says that the contract covers these calls. "
    "Paste in those that it does, or give --assume-valid to add them all"
)


def is_a_case_folder(path: str) -> bool:
    return os.path.isfile(os.path.join(path, FIELDS_FILE))


class CaseAuditor:
    """Audits a case as `pack` would make its record. No record is written."""

    def __init__(self, auditor: Auditor, verifier: Verifier, oracles: Oracles) -> None:
        self._auditor, self._verifier, self._oracles = auditor, verifier, oracles

    def audits(self, folders: Iterable[str], *, fix: bool, assume_valid: bool) -> Iterator[Audit]:
        """A case that does not pack has no audit, and the others go on."""
        for folder in folders:
            try:
                if fix:
                    yield self._fixed(folder, assume_valid=assume_valid)
                else:
                    yield self._audit(self._record_of(read_folder(folder)), folder)
            except (InputError, RefusedError, UnjudgedError) as error:
                status = AuditStatus.ERROR if isinstance(error, UnjudgedError) else AuditStatus.UNKNOWN
                yield Audit(None, Origin(folder), status, str(error))

    def _fixed(self, folder: str, *, assume_valid: bool) -> Audit:
        """The audit after the last round. A round's checks are written only once the case packs with them."""
        record, added = self._record_of(read_folder(folder)), 0
        for _ in range(_MOST_ROUNDS):
            audit = self._audit(record, folder)
            if not (checks := [hole.check for hole in audit.survivors if hole.check]):
                break
            if not (audit.has_valid or assume_valid):
                warn(f"{folder}: {_TO_APPROVE}")
                break
            try:
                record = self._with_checks(folder, record, checks)
            except RefusedError as error:
                warn(f"{folder}: the checks below were not added: {error}")
                break
            added += len(checks)
        else:
            audit = self._audit(record, folder)
        if added:
            rest = "" if audit.status is AuditStatus.HELD else ", but it does not hold yet"
            warn(f"{folder}: added {counted(added, 'check')}{rest}; fmap pack updates its record")
        return audit

    def _audit(self, record: Record, folder: str) -> Audit:
        (audit,) = self._auditor.audits([record])
        return replace(audit, origin=Origin(folder))

    def _record_of(self, draft: Draft) -> Record:
        runs = first_runs(draft.data, self._verifier)
        made = runs if isinstance(runs, Attestation) else attested(draft.data, runs, self._verifier)
        if made.record and isinstance(record := as_read(made.record), Record):
            return record
        fault = UnjudgedError if made.status is Status.ERROR else RefusedError
        raise fault(
            "; ".join(["the case does not pack", *(described(item, draft) for item in made.findings[:3])])
        )

    def _with_checks(self, folder: str, record: Record, checks: Sequence[str]) -> Record:
        draft, source = read_folder(folder), record.stages[0].source
        is_observed = any(map(calls_observe, checks))  # then each starts with the same lines
        observe = observe_for(record, self._oracles.of(record) or "") if is_observed else ""
        lines = [observe.rstrip(), *(_relabelled(check.removeprefix(observe), source) for check in checks)]
        places = dict(_end_of_the_checks(draft, stage) for stage in KNOWN_STAGES if stage in draft.lines)
        texts = {path: _with_lines(Path(path).read_bytes(), line, lines) for path, line in places.items()}
        with tempfile.TemporaryDirectory(prefix="fmap-case-") as copy:
            for path in draft.inputs:
                shutil.copy(path, copy)
            for path, text in texts.items():
                Path(copy, os.path.basename(path)).write_bytes(text)
            try:
                new = self._record_of(read_folder(copy))
            except RefusedError as error:
                raise RefusedError(str(error).replace(copy, folder)) from None
        if new.get("checks") < record.get("checks") + len(checks):
            raise RefusedError("the script prints its result before the place where they would go")
        write_whole({path: [text] for path, text in texts.items()})
        return new


def _end_of_the_checks(draft: Draft, stage: str) -> tuple[str, int]:
    """The file and the line at which the last statement that makes a check ends."""
    items = statements(parsed(draft.data["implementations"][stage]["source"].encode()))
    definitions = [item for item in items if item.is_definition]
    for item in reversed(items):
        if (
            any("check" in other.reads for other in (item, *needed(item.reads, definitions)))
            and not item.is_definition
        ):
            path, _, line = draft.lines[stage][(item.node.end_lineno or 1) - 1].rpartition(":")
            return path, int(line)
    raise RefusedError(f"{stage} never calls check() at its top level")


def _relabelled(check: str, source: str) -> str:
    """The check, with a label that the script does not have yet. Long calls are cut to the same label."""
    label = re.findall(r"""(?m)^check\(('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""", check)[0]
    count = source.count(label[:-1])
    return check.replace(label, f"{label[:-1]} ({count + 1}){label[-1]}") if count else check


def _with_lines(content: bytes, after: int, texts: Sequence[str]) -> bytes:
    lines = re.findall(rb".*\n|.+", content)
    end = b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"
    added = "".join(f"{text}\n" for text in texts if text).encode().replace(b"\n", end)
    return b"".join([*lines[:after], b"" if lines[after - 1].endswith(b"\n") else end, added, *lines[after:]])
