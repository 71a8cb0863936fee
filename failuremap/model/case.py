"""A record, prepared for reading."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from failuremap.model.finding import Finding
from failuremap.model.record import Record
from failuremap.model.report import CaseDigest


class Change(StrEnum):
    """What became of a check, from `broken` to a later stage."""

    MENDED = "mended"
    BROKE = "broke"
    STILL_FAILS = "still fails"
    STILL_PASSES = "still passes"
    NEW = "new"


@dataclass(frozen=True, slots=True)
class Case:
    """`changes` has, for each stage after `broken`, an entry for each observation. Nothing has been run."""

    record: Record
    changes: Mapping[str, tuple[Change, ...]]
    case_digest: CaseDigest
    findings: tuple[Finding, ...]
