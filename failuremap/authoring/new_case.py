"""Starting a case folder: from the template, around other checks, or from a record."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from failuremap.authoring.case_folder import FIELDS_FILE, create, files_of, refuse_to_overwrite
from failuremap.authoring.drafts import as_draft
from failuremap.authoring.includes import INCLUDE_LINE
from failuremap.corpus.loader import validated
from failuremap.corpus.lookup import ID, find_by_id, find_one
from failuremap.corpus.pointer_lines import located
from failuremap.errors import InputError
from failuremap.record.digests import source_mismatches
from failuremap.record.record import Rejected

CHECKS_FILE = "checks.py"
_TEMPLATE = Path(__file__).with_name("template")
_ENDING = """\
passed = all(observation["passed"] for observation in observations)
print(json.dumps({"observations": observations, "passed": passed}))
raise SystemExit(0 if passed else 1)
"""


def template_files(record_id: str, family: str) -> dict[str, str]:
    return {name: _text(name) for name in ("broken.py", "attempt.py", "fixed.py")} | {
        CHECKS_FILE: checks_file(harness(), _text(CHECKS_FILE)),
        FIELDS_FILE: _text(FIELDS_FILE).format(id=record_id, family=family),
    }


def harness() -> str:
    """The text that defines `check`."""
    return _text("harness.py")


def whole_harness() -> str:
    """All of a script that is neither a stage's program nor its checks."""
    return checks_file(harness(), "")


def checks_file(preamble: str, checks: str) -> str:
    return f"{preamble}\n{checks}\n{_ENDING}"


def stage_file(program: str) -> str:
    return f"{program}\n\n{INCLUDE_LINE.format(CHECKS_FILE)}"


def _text(name: str) -> str:
    return (_TEMPLATE / f"{name}.txt").read_text(encoding="utf-8")


def new_case(
    folder: str,
    record_id: str | None,
    records: str | None,
    retired: Mapping[str, str],
    files: Callable[[str, str], Mapping[str, str]] = template_files,
) -> str:
    """Write a new case, and return its id. The default id is random, so two branches seldom draw the same.

    `files` makes the case, given its id and its family.
    """
    if record_id is not None and not ID.fullmatch(record_id):
        raise InputError(f"an id is capital letters, a hyphen and digits, such as FX-12; not {record_id!r}")
    while obstacle := _obstacle(chosen := record_id or _random_id(), records, retired):
        if record_id:
            raise InputError(f"{record_id} {obstacle}")
    family = "-".join(re.findall(r"[^\W_]+", os.path.basename(os.path.abspath(folder)).lower()))
    refuse_to_overwrite(folder, [CHECKS_FILE, FIELDS_FILE])
    create(folder, files(chosen, family or chosen.lower()))
    return chosen


def _random_id() -> str:
    return f"FX-{100_000 + secrets.randbelow(900_000)}"


def _obstacle(record_id: str, records: str | None, retired: Mapping[str, str]) -> str | None:
    if record_id in retired:
        return f"is retired: {retired[record_id]}"
    return f"is already used by {taken.origin}" if (taken := find_by_id(record_id, records)) else None


def unpack(
    name: str, records: str | None, folder: str, *, shared: bool, accept_edits: bool
) -> str | Rejected:
    """Write a record as a case folder, and return its id.

    A source that fails its digest is refused without `accept_edits`, since packing it again would hide that.
    """
    record = validated(find_one(name, records))
    if isinstance(record, Rejected):
        return record
    if not accept_edits and (mismatches := source_mismatches(record.data["implementations"])):
        advice = "; if the edit is meant, give --accept-edits"
        findings = [replace(item, message=item.message + advice) for item in mismatches]
        origin = record.origin
        return Rejected(record.id, origin, located(findings, record.text, origin.line, origin.column))
    create(folder, files_of(as_draft(record), shared=shared))
    return record.id
