"""Writing audits and extra tests as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import TextIO

from failuremap.model.audit import AUDIT_REPORT_VERSION, Audit, AuditStatus
from failuremap.model.extra import EXTRA_FORMAT, ExtraTests
from failuremap.model.report import Environment
from failuremap.output.escaping import json_text
from failuremap.output.json_formats import origin_fields


def write_audits(
    audits: Iterable[Audit], environment: Environment, seed: int, stream: TextIO
) -> Counter[AuditStatus]:
    stream.write(f'{{\n  "report_version": {AUDIT_REPORT_VERSION},\n  "seed": {seed},\n')
    stream.write(f'  "environment": {json_text(asdict(environment))},\n  "records": [')
    counts = Counter[AuditStatus]()
    for audit in audits:
        fields = {"id": audit.id, **origin_fields(audit.origin), **asdict(audit)}
        del fields["origin"]
        stream.write(f"{',' if counts else ''}\n    {json_text(fields)}")
        stream.flush()
        counts[audit.status] += 1
    summary = {"records": counts.total()} | {str(status): counts[status] for status in AuditStatus}
    stream.write(f'\n  ],\n  "summary": {json_text(summary)}\n}}\n')
    return counts


def extra_line(extra: ExtraTests) -> str:
    tests = [{"call": test.call, "raises" if test.raises else "gives": test.expected} for test in extra.tests]
    heading = {"extra_format": EXTRA_FORMAT, "task_id": extra.task_id, "content": extra.content}
    return json_text(heading | {"observe": extra.observe, "tests": tests}) + "\n"
