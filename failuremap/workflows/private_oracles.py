"""Telling an oracle that only `--oracles` holds, which may be private, from one that its record shows."""

from __future__ import annotations

from failuremap.corpus.extra import Oracles
from failuremap.model.errors import InputError, RefusedError
from failuremap.model.oracle import ORACLE_FIELD, as_oracle
from failuremap.model.record import Record, Rejected


def private_oracle(record: Record | Rejected, oracles: Oracles) -> str | None:
    """The record's oracle, unless that is the one in the record itself. It is "" if it cannot be read."""
    if isinstance(record, Rejected):
        return None
    try:
        oracle = oracles.of(record)
    except (InputError, RefusedError):
        return ""
    return None if oracle == as_oracle(record.get(ORACLE_FIELD)) else oracle
