"""What a site or a log of CI may show of a repair that its record withholds, and of a private oracle."""

from __future__ import annotations

import ast
from contextlib import suppress
from dataclasses import replace

from failuremap.auditing.audits import Audit
from failuremap.grading.reference import ReferenceKind
from failuremap.record.findings import Code
from failuremap.record.record import ORACLE_FIELD, Record, as_oracle
from failuremap.syntax.parsing import parsed
from failuremap.syntax.statements import bound_by, statements
from failuremap.verifying.rows import Row

_PRIVATE_CAUSE = "the cause may quote a private oracle, so only fmap audit gives it"
_SHORTEST_LINE = 8  # a shorter one, such as `pass`, tells nothing and may be a word of the text


def gives_its_repair_away(record: Record) -> bool:
    """Whether the record says that it withholds its repair, and yet has an oracle with `solve`."""
    if not _withholds(record) or not (oracle := as_oracle(record.get(ORACLE_FIELD))):
        return False
    try:
        return not bound_by(statements(parsed(oracle.removeprefix("\ufeff")))).isdisjoint(record.targets)
    except SyntaxError:
        return any(target in oracle for target in record.targets)


def as_published(audit: Audit, record: Record, *, has_private_oracle: bool) -> Audit:
    """The audit with its calls, but with no code unless the record itself offers a repair to anyone.

    A program that the search found counts as a repair too: it is often the very one that is withheld.
    """
    if audit.reason and (has_private_oracle or gives_its_repair_away(record)):
        audit = replace(audit, reason=_PRIVATE_CAUSE)
    if audit.reference is ReferenceKind.FIXED or not (has_private_oracle or _withholds(record)):
        return audit
    survivors = tuple(replace(hole, code="", other="") for hole in audit.survivors)
    return replace(audit, survivors=survivors, never_run=())


def as_logged(row: Row, private_oracle: str) -> Row:
    """The gate's row, with no line of the oracle in the reason why its audit failed."""
    findings = (
        replace(finding, message=_without_lines_of(private_oracle, finding.message))
        if finding.code in (Code.UNAUDITED, Code.SANDBOX)
        else finding
        for finding in row.findings
    )
    return replace(row, findings=tuple(findings))


def _without_lines_of(oracle: str, text: str) -> str:
    """The text without any line of the oracle, either as it was written or as the audit runs it."""
    lines = oracle.splitlines()
    with suppress(SyntaxError, RecursionError):
        lines += ast.unparse(parsed(oracle.removeprefix("\ufeff"))).splitlines()
    for line in sorted(map(str.strip, lines), key=len, reverse=True):
        if len(line) >= _SHORTEST_LINE:
            text = text.replace(line, "(a line of the oracle)")
    return text


def _withholds(record: Record) -> bool:
    return record.get("member_only") is not None and record.stage("fixed") is None
