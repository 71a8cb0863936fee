"""A record, prepared for reading."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from failuremap.model.finding import Finding
from failuremap.model.pairing import Change
from failuremap.model.record import Record
from failuremap.model.report import CaseDigest


@dataclass(frozen=True, slots=True)
class Case:
    """A record with what can be said of it without running anything.

    `changes` says, for each stage after `broken`, what became of each of its checks since `broken`.
    """

    record: Record
    changes: Mapping[str, tuple[Change, ...]]
    case_digest: CaseDigest
    findings: tuple[Finding, ...]
