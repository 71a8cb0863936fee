"""A record as a task for a model."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class RepairTask:
    """`script` makes the recorded variant's checks, on whatever is named `PROXY_NAME`."""

    id: str
    category: str
    family: str
    group: str
    creator: str
    licence: str
    contract: str
    helpers: str
    broken: str
    attempt: str | None
    signature: str
    script: str
