"""Findings for a person: where, why, and recorded beside observed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from failuremap.model.finding import Code, Finding, Severity
from failuremap.model.record import Origin
from failuremap.output.ci.remedies import REMEDIES
from failuremap.output.views.terminal import Terminal, styled, table


def print_findings(terminal: Terminal, origin: Origin, findings: Sequence[Finding]) -> None:
    for (code, _), group in groupby(findings, lambda finding: (finding.code, finding.stage)):
        alike = list(group)
        if code is Code.OBSERVATION or (code is Code.INCONCLUSIVE and alike[0].check is not None):
            _heading(terminal, origin, alike[0])
            _side_by_side(terminal, alike)
            continue
        for finding in alike:
            _heading(terminal, origin, finding)
            if finding.recorded is None:
                stage = f"{finding.stage}: " if finding.stage else ""
                terminal.folded(styled(stage, finding.message), indent=4)
            else:
                _side_by_side(terminal, [finding])
    if any(finding.code is Code.INCONCLUSIVE for finding in findings):
        terminal.folded(styled((REMEDIES[Code.INCONCLUSIVE], "dim")), indent=2)


def _heading(terminal: Terminal, origin: Origin, finding: Finding) -> None:
    is_warning = finding.severity is Severity.WARNING
    code = (f"{finding.code} (warning)", "yellow") if is_warning else (finding.code, "red")
    place = f"  {origin.file}:{finding.line}"
    if len(code[0] + place + finding.pointer) + 4 <= terminal.width:
        terminal.whole(code, place, (f"  {finding.pointer}".rstrip(), "dim"), indent=2)
        return
    terminal.whole(code, place, indent=2)
    if finding.pointer:
        terminal.whole((finding.pointer, "dim"), indent=4)


def _side_by_side(terminal: Terminal, findings: Sequence[Finding]) -> None:
    values = table(f"In {styled(findings[0].stage or '')}", "Recorded", "Observed", "Line")
    for finding in findings:
        field = finding.pointer.rpartition("/")[2]
        if finding.check is None:
            subject = styled(field)
        else:
            names_another_field = field in ("check", "expected", "passed")
            subject = styled(finding.check, (f" ({field})" if names_another_field else "", "dim"))
        recorded, observed = styled((finding.recorded or "", "cyan")), styled((finding.observed or "", "red"))
        values.add_row(subject, recorded, observed, styled((str(finding.line), "dim")))
    terminal.indented(values, 4)
