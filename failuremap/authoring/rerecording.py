"""Recording again, in place, the records whose output a new Python words differently."""

from __future__ import annotations

import gzip
import json
import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from failuremap.authoring.drafts import as_draft
from failuremap.authoring.packing import attested
from failuremap.authoring.recording import Attestation, as_read, first_runs
from failuremap.authoring.rewording import BY_HAND, beyond_wording, changed_outcomes, minor_version
from failuremap.corpus.discovery import STDIN, find_files
from failuremap.corpus.loader import load
from failuremap.corpus.pointer_lines import located
from failuremap.errors import InputError, RefusedError
from failuremap.gating.diffing import print_difference
from failuremap.gating.record_difference import Difference, difference
from failuremap.record.findings import Code, Severity
from failuremap.record.record import Origin, Record, Rejected
from failuremap.verifying.reports.text_report import print_findings
from failuremap.verifying.rows import Revision, Row, Status, Summary
from failuremap.verifying.verifier import Verifier
from failuremap.writing.destinations import write_whole
from failuremap.writing.escaping import json_text
from failuremap.writing.notices import say, warn, warn_if_unconfined
from failuremap.writing.terminal import Terminal

_OF_OUTPUT = (Code.OBSERVATION, Code.EXIT_CODE, Code.STDOUT, Code.STDERR)
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True, slots=True)
class Left:
    """A record that was not rewritten. `cause` says why, where its findings do not."""

    row: Row
    cause: str = ""


@dataclass(frozen=True, slots=True)
class Renewal:
    """A record with a new recording. If its old one could not be confirmed, `lacking` names the Python."""

    row: Row
    old_text: str
    new_text: str
    difference: Difference
    lacking: str | None


def rerecord_and_report(paths: Sequence[str], verifier: Verifier, sealer: Verifier) -> int:
    """Record stale records again, print what changed or why not, and return the exit status."""
    warn_if_unconfined(verifier.environment)
    terminal, others, renewed = Terminal(sys.stdout), Summary(), 0
    for item in rerecord(paths, verifier, sealer):
        if isinstance(item, Renewal):
            print_difference(terminal, item.difference)
            if item.lacking:
                warn(f"{item.row.id}: no {item.lacking} was found, so its old recording was not confirmed")
            renewed += 1
            continue
        others = others.including(row := item.row)
        if row.status is not Status.VERIFIED:
            name = (f"{row.id}  " if row.id else "", "bold")
            terminal.whole(("refused  ", "bold red"), name, f"{row.origin}  {item.cause}".rstrip())
            print_findings(terminal, row.origin, row.findings)
            terminal.line()
    refused = others.failed + others.errors
    say(f"{renewed:,} recorded again, {others.verified:,} unchanged, {refused:,} refused")
    return others.exit_code


def rerecord(paths: Sequence[str], verifier: Verifier, sealer: Verifier) -> Iterator[Left | Renewal]:
    """Record stale records again. Yields a `Renewal` for each, and a `Left` for every other record.

    `verifier` finds the records whose output has changed, and `sealer` judges each new one as the gate would.
    """
    for file in find_files(paths):
        if file == STDIN or (os.path.exists(file) and not os.path.isfile(file)):
            raise InputError(f"{file} is not a regular file, so it cannot be rewritten")
    stale: dict[Origin, Row] = {}
    for row in verifier.rows(load(*paths)):
        if _only_its_output_differs(row):
            stale[row.origin] = row
        else:
            yield Left(row)
    for path, origins in groupby(stale, lambda origin: origin.path):
        wanted, renewals = set(origins), []
        for record in load(path):
            if record.origin in wanted and isinstance(record, Record):
                result = _renewed(record, stale[record.origin], verifier, sealer.for_record(record))
                if isinstance(result, Left):
                    yield result
                else:
                    renewals.append(result)
        yield from _saved(path, renewals) if renewals else ()


def _only_its_output_differs(row: Row) -> bool:
    """Whether changed output is the record's only fault.

    A new seal must not hide any other, such as an edit.
    """
    errors = {finding.code for finding in row.findings if finding.severity is Severity.ERROR}
    return errors.issubset(_OF_OUTPUT) and any(finding.code in _OF_OUTPUT for finding in row.findings)


def _renewed(old: Record, row: Row, verifier: Verifier, sealer: Verifier) -> Renewal | Left:
    refused, named = replace(row, status=Status.FAILED), minor_version(old.get("provenance", "python"))
    if old.origin.member is not None:
        return Left(refused, "a zip is not rewritten; extract it first")
    if named is None:
        return Left(refused, f"it names no version of Python, so a new one may not be the cause; {BY_HAND}")
    under_its_own = (
        f"it differs under Python {named}, which it names, so no new Python is the cause; {BY_HAND}"
    )
    if named == minor_version(sealer.environment.python):
        return Left(refused, under_its_own)
    own = verifier.for_the_version_of(old, _folders_of_pyenv())
    lacking = None if minor_version(own.environment.python) == named else f"python{named}"
    if not lacking:
        (before,) = own.rows([old])
        if before.status is Status.ERROR:
            return Left(before, f"it could not be judged under Python {named}, which it names")
        if any(
            finding.severity is Severity.ERROR or finding.code in _OF_OUTPUT for finding in before.findings
        ):
            return Left(replace(before, status=Status.FAILED), under_its_own)
    draft = as_draft(old)
    runs = first_runs(draft, sealer)
    if isinstance(runs, Attestation):
        attestation = runs
    elif outcomes := list(changed_outcomes(old, runs)) or list(beyond_wording(old, runs, lacking)):
        attestation = Attestation.refused(outcomes)
    else:
        attestation = attested(draft, runs, sealer)
    if attestation.record is None or isinstance(new := as_read(attestation.record), Rejected):
        findings = located(attestation.findings, old.text, old.origin.line, old.origin.column)
        return Left(replace(row, status=attestation.status, findings=findings))
    old_text = old.text.strip(" \t\r\n")
    changes = Difference(old.id, old.origin, Revision.CHANGED, difference(old, new))
    new_text = _written_like(old_text, old, attestation.record)
    return Renewal(row, old_text, new_text, changes, lacking)


def _folders_of_pyenv() -> tuple[str, ...]:
    """Where pyenv keeps its interpreters. Its shims on PATH run only the versions that are selected."""
    root = os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv")
    return tuple(sorted(map(str, Path(root).glob("versions/*/bin")), reverse=True))


def _written_like(old_text: str, old: Record, data: Mapping[str, Any]) -> str:
    """The new record as JSON, in the old text's key order, indent and line ends.

    That keeps git's diff small, and keeps a record of JSON Lines on one line.
    """
    ordered = {key: data[key] for key in (*old.data, *data) if key in data}
    if "\n" not in old_text:
        return json_text(ordered)
    lines = old_text.split("\n")
    margin, inner = (len(line) - len(line.lstrip()) for line in (lines[-1], lines[1]))
    line_end = "\r\n" if "\r\n" in old_text else "\n"
    return json_text(ordered, indent=min(max(inner - margin, 1), 8)).replace(
        "\n", line_end + " " * min(margin, 8)
    )


def _saved(path: str, renewals: Sequence[Renewal]) -> Iterator[Left | Renewal]:
    try:
        write_whole({path: [rewritten(path, ((item.old_text, item.new_text) for item in renewals))]})
    except RefusedError as error:
        yield from (Left(replace(item.row, status=Status.FAILED), str(error)) for item in renewals)
    except OSError as error:
        cause = f"cannot write {path}: {error.strerror}"
        yield from (Left(replace(item.row, status=Status.ERROR), cause) for item in renewals)
    else:
        yield from renewals


def rewritten(path: str, replacements: Iterable[tuple[str, str]]) -> bytes:
    """The file's content with each (old, new) text replaced, compressed and encoded as it was before.

    The replacements must be in the order in which their old texts stand in the file.
    """
    content = Path(path).read_bytes()
    try:
        plain = gzip.decompress(content) if content.startswith(_GZIP) else content
        encoding = json.detect_encoding(plain).removesuffix("-sig")
        errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
        text, parts, done = plain.decode(encoding, errors), [], 0
        for old, new in replacements:
            start = text.index(old, done)
            parts += [text[done:start], new]
            done = start + len(old)
    except (OSError, EOFError, ValueError, zlib.error):
        raise RefusedError(f"{path} was not rewritten: it is damaged, or changed while it was read") from None
    plain = "".join([*parts, text[done:]]).encode(encoding, errors)
    return gzip.compress(plain, mtime=0) if content.startswith(_GZIP) else plain
