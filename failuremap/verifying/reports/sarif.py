"""SARIF 2.1.0: a result for each finding, within what GitHub's code scanning shows. Errors get room first."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from dataclasses import asdict
from typing import Any, TextIO
from urllib.parse import quote

from failuremap.record.findings import Code, Severity
from failuremap.sandbox.options import Environment
from failuremap.verifying.reports.ci_remarks import Remark, remarks
from failuremap.verifying.reports.json_report import summary_fields
from failuremap.verifying.rows import Row, Summary
from failuremap.writing.escaping import json_text

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MOST_RESULTS = 5_000  # GitHub takes 25,000, but shows only these many
_MOST_BYTES = 9_000_000  # of 10 MB; the rest is for the rules and the uploader's fingerprints
_RULES = list(Code)


class SarifWriter:
    def __init__(self, stream: TextIO, environment: Environment) -> None:
        rules = list(map(_rule, _RULES))
        tool = {"driver": {"name": "fmap", "version": environment.fmap, "rules": rules}}
        stream.write(f'{{"$schema": "{_SCHEMA}", "version": "2.1.0", "runs": [{{\n')
        stream.write(f'  "tool": {json_text(tool)},\n  "columnKind": "unicodeCodePoints",\n  "results": [')
        self._stream = stream
        self._environment = environment
        # Whether a warning has room is known only after the last error, so results wait in a file.
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._spooled: Counter[Severity] = Counter()
        self._bytes: Counter[Severity] = Counter()
        self._left_out = 0

    def write(self, row: Row) -> None:
        for remark in remarks(row):
            line = f"{remark.level} {json_text(_result(remark))}\n".encode()
            if _fit(self._spooled[remark.level] + 1, self._bytes[remark.level] + len(line)):
                self._spool.write(line)
                self._spooled[remark.level] += 1
                self._bytes[remark.level] += len(line)
            else:
                self._left_out += 1

    def _write_results(self) -> None:
        """In their order: each error that was kept, and the warnings that fit beside those."""
        count, size, separator = self._spooled[Severity.ERROR], self._bytes[Severity.ERROR], ""
        with self._spool:
            self._spool.seek(0)
            for line in self._spool:
                level, _, text = line.decode().rstrip().partition(" ")
                if level == Severity.WARNING:
                    if not _fit(count + 1, size + len(line)):
                        self._left_out += 1
                        continue
                    count, size = count + 1, size + len(line)
                self._stream.write(f"{separator}\n    {text}")
                separator = ","

    def finish(self, summary: Summary) -> None:
        self._write_results()
        invocation: dict[str, Any] = {
            "executionSuccessful": not summary.errors,
            "exitCode": summary.exit_code,
        }
        if self._left_out:
            text = (
                f"{self._left_out} results were left out, warnings first, to stay within the "
                f"{_MOST_RESULTS:,} results that GitHub shows and the 10 MB that it accepts. "
                "The json format has them all."
            )
            invocation["toolExecutionNotifications"] = [{"level": "warning", "message": {"text": text}}]
        facts = {
            "environment": asdict(self._environment),
            "summary": summary_fields(summary),
            "left_out": self._left_out,
        }
        self._stream.write(f'\n  ],\n  "invocations": [{json_text(invocation)}],\n')
        self._stream.write(f'  "properties": {json_text(facts)}\n}}]}}\n')


def _fit(results: int, size: int) -> bool:
    return results <= _MOST_RESULTS and size <= _MOST_BYTES


def _rule(code: Code) -> dict[str, Any]:
    remedy = code.remedy + " RECORD is the record's file." * ("RECORD" in code.remedy)
    remedy += " CASE is a new folder." * ("CASE" in code.remedy)
    return {
        "id": code,
        "shortDescription": {"text": code.meaning},
        "fullDescription": {"text": f"{code.meaning}. {remedy}"},
        "help": {"text": remedy, "markdown": remedy},
    }


def _result(remark: Remark) -> dict[str, Any]:
    place = "" if remark.file and remark.line else f"{remark.place}: "
    result: dict[str, Any] = {
        "ruleId": remark.code,
        "ruleIndex": _RULES.index(remark.code),
        "level": remark.level,
        "message": {"text": _literal(f"{place}{remark.subject}: {remark.text}")},
    }
    if remark.file:
        file = {"uri": quote(remark.file, errors="surrogateescape")}
        region = {"startLine": remark.line or 1} | ({"startColumn": remark.column} if remark.column else {})
        result["locations"] = [{"physicalLocation": {"artifactLocation": file, "region": region}}]
    return result


def _literal(text: str) -> str:
    """Escape a message for SARIF, where braces mark placeholders and `[words](target)` is a link."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return text.replace("{", "{{").replace("}", "}}")
