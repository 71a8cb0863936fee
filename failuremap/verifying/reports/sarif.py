"""SARIF 2.1.0: a result for each finding, within what GitHub's code scanning accepts."""

from __future__ import annotations

import re
import zlib
from dataclasses import asdict
from typing import Any, TextIO
from urllib.parse import quote

from failuremap.record.findings import Code
from failuremap.sandbox.options import Environment
from failuremap.verifying.reports.ci_remarks import Remark, remarks
from failuremap.verifying.reports.json_report import summary_fields
from failuremap.verifying.rows import Row, Summary
from failuremap.writing.escaping import json_text

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MOST_RESULTS = 25_000
_MOST_PACKED_BYTES = 9_000_000  # of 10 MB; the rest is for zlib's buffer and the uploader's fingerprints
_RULES = list(Code)


class SarifWriter:
    def __init__(self, stream: TextIO, environment: Environment) -> None:
        rules = list(map(_rule, _RULES))
        tool = {"driver": {"name": "fmap", "version": environment.fmap, "rules": rules}}
        stream.write(f'{{"$schema": "{_SCHEMA}", "version": "2.1.0", "runs": [{{\n')
        stream.write(f'  "tool": {json_text(tool)},\n  "results": [')
        self._stream = stream
        self._environment = environment
        self._packer = zlib.compressobj()
        self._packed_bytes = self._written = self._left_out = 0

    def write(self, row: Row) -> None:
        for remark in remarks(row):
            if self._written == _MOST_RESULTS or self._packed_bytes > _MOST_PACKED_BYTES:
                self._left_out += 1
                continue
            text = f"{',' if self._written else ''}\n    {json_text(_result(remark))}"
            self._stream.write(text)
            self._packed_bytes += len(self._packer.compress(text.encode()))
            self._written += 1

    def finish(self, summary: Summary) -> None:
        invocation: dict[str, Any] = {
            "executionSuccessful": not summary.errors,
            "exitCode": summary.exit_code,
        }
        if self._left_out:
            text = (
                f"{self._left_out} results were left out, to stay within the {_MOST_RESULTS:,} results and "
                "10 MB gzipped that GitHub accepts. The json format has them all."
            )
            invocation["toolExecutionNotifications"] = [{"level": "warning", "message": {"text": text}}]
        facts = {
            "environment": asdict(self._environment),
            "summary": summary_fields(summary),
            "left_out": self._left_out,
        }
        self._stream.write(f'\n  ],\n  "invocations": [{json_text(invocation)}],\n')
        self._stream.write(f'  "properties": {json_text(facts)}\n}}]}}\n')


def _rule(code: Code) -> dict[str, Any]:
    return {
        "id": code,
        "shortDescription": {"text": code.meaning},
        "fullDescription": {"text": f"{code.meaning}. {code.remedy}"},
        "help": {"text": code.remedy, "markdown": code.remedy},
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
        result["locations"] = [
            {"physicalLocation": {"artifactLocation": file, "region": {"startLine": remark.line or 1}}}
        ]
    return result


def _literal(text: str) -> str:
    """Escape a message for SARIF, where braces mark placeholders and `[words](target)` is a link."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return text.replace("{", "{{").replace("}", "}}")
