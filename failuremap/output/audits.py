"""Writing audits and extra tests as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, TextIO

from failuremap.model.audit import AUDIT_REPORT_VERSION, Audit, AuditStatus
from failuremap.model.extra import EXTRA_FORMAT, ExtraTest, ExtraTests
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
    heading = {"extra_format": EXTRA_FORMAT, "task_id": extra.task_id, "content": extra.content}
    rules = {"observe": extra.observe, "leniency": extra.leniency._asdict()}
    return json_text(heading | rules | {"tests": list(map(_test_fields, extra.tests))}) + "\n"


def _test_fields(test: ExtraTest) -> dict[str, Any]:
    optional = {name: value for name in ExtraTest._field_defaults if (value := getattr(test, name))}
    return {"call": test.call, "raises" if test.raises else "gives": test.expected, **optional}
