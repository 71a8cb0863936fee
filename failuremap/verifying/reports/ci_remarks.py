"""A finding as CI services want it: a file in the checkout, a line, a level and one sentence."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from failuremap.corpus.discovery import relative
from failuremap.record.findings import Code, Finding, Severity
from failuremap.verifying.rows import Row
from failuremap.writing.escaping import inert


@dataclass(frozen=True, slots=True)
class Remark:
    """One finding. `file` is None for standard input, and `line` is None in a compressed file."""

    code: Code
    level: Severity
    subject: str
    file: str | None
    line: int | None
    column: int | None
    place: str
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.level} {self.code}: {self.text}"


def remarks(row: Row) -> list[Remark]:
    """A remark for each finding. Warnings that fail a record under `--strict` become errors.

    A known failure has only warnings, since it fails no run.
    """
    if not row.findings:
        return []
    origin, name, file = row.origin, subject(row), file_in_checkout(row)
    only_warnings = all(finding.severity is Severity.WARNING for finding in row.findings)
    level = Severity.ERROR if only_warnings and row.fails_the_run else None
    known = ""
    if row.known_failure is not None:
        level, known = Severity.WARNING, inert(f" (a known failure: {row.known_failure})")
    return [
        Remark(
            finding.code,
            level or finding.severity,
            name,
            file,
            None if origin.packed else finding.line,
            None if origin.packed else finding.column,
            inert(f"{origin.file}:{finding.place}"),
            _text(finding) + known,
        )
        for finding in row.findings
    ]


def subject(row: Row) -> str:
    return inert(row.id[:100] if row.id else row.origin)


def _text(finding: Finding) -> str:
    stage = f"{finding.stage[:100]}: " if finding.stage else ""
    return inert(stage + finding.message + (f" (at {finding.pointer[:300]})" if finding.pointer else ""))


def file_in_checkout(row: Row) -> str | None:
    """The path of the row's file from the top of the checkout, or else from the current folder."""
    if row.origin.path == "-":
        return None
    folder, name = os.path.split(os.path.abspath(row.origin.path))
    # A service reads the name as UTF-8, whatever this machine's locale is.
    return os.fsencode((_from_the_top(folder) / name).as_posix()).decode("utf-8", "surrogateescape")


@lru_cache(maxsize=64)
def _from_the_top(folder: str) -> Path:
    real, workspace = Path(folder).resolve(), os.environ.get("GITHUB_WORKSPACE")
    here = Path.cwd()
    own = next((top for top in (here, *here.parents) if os.path.exists(top / ".git")), None)
    if own and real.is_relative_to(own) and os.path.exists(own / ".gitmodules"):
        return real.relative_to(own)  # a submodule's top is not the checkout's
    for top in (real, *real.parents):
        if os.path.exists(top / ".git") or (workspace and top == Path(workspace).resolve()):
            return real.relative_to(top)
    return Path(relative(real))
