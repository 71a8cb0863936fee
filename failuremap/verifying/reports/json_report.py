"""The report as JSON or JSON Lines."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, TextIO

from failuremap.record.record import Origin
from failuremap.sandbox.options import Environment
from failuremap.verifying.rows import REPORT_VERSION, Row, Summary
from failuremap.writing.escaping import json_text

_OF_A_FINDING = (
    *("code", "message", "pointer", "stage", "severity"),
    *("line", "column", "check", "recorded", "observed"),
)
_OF_SOME_ROWS = ("python", "known_failure", "change")


def origin_fields(origin: Origin) -> dict[str, Any]:
    return {"path": origin.path, "member": origin.member, "index": origin.index, "line": origin.line}


def summary_fields(summary: Summary) -> dict[str, int]:
    """The summary's counts by name. The counts of known failures are left out when they are zero."""
    counts = {name: count for name, count in asdict(summary).items() if name != "settings"}
    return {name: count for name, count in counts.items() if count or "known" not in name}


def _row_text(row: Row) -> str:
    return json_text(
        {
            "id": row.id,
            **origin_fields(row.origin),
            "status": row.status,
            "case_digest": row.case_digest,
            "cached": row.cached,
            **{name: value for name in _OF_SOME_ROWS if (value := getattr(row, name)) is not None},
            "findings": [{name: getattr(item, name) for name in _OF_A_FINDING} for item in row.findings],
        }
    )


class JsonLinesWriter:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, row: Row) -> None:
        self._stream.write(_row_text(row) + "\n")
        self._stream.flush()

    def finish(self, summary: Summary) -> None:
        """Write nothing: JSON Lines has only rows, and no summary."""


class JsonWriter:
    def __init__(self, stream: TextIO, environment: Environment) -> None:
        stream.write(f'{{\n  "report_version": {REPORT_VERSION},\n')
        stream.write(f'  "environment": {json_text(asdict(environment))},\n  "records": [')
        self._stream = stream
        self._separator = "\n    "
        self._settings = ""

    def write(self, row: Row) -> None:
        if row.is_of_the_settings:
            self._settings = f'  "settings": {_row_text(row)},\n'
            return
        self._stream.write(self._separator + _row_text(row))
        self._separator = ",\n    "

    def finish(self, summary: Summary) -> None:
        self._stream.write(f'\n  ],\n{self._settings}  "summary": {json_text(summary_fields(summary))}\n}}\n')
