"""A record as a task for a model."""

from __future__ import annotations

from dataclasses import dataclass

from failuremap.grading.repair_spec import RepairSpec

PROXY_NAME = "__fmap_solve__"
REPAIRS_GLOBALS = "__fmap_repair__"
USUAL_SHARES = "train=0.8,test=0.2"


@dataclass(frozen=True, slots=True)
class RepairTask:
    """A task. Its `script` runs the recorded variant's checks on the function named by `PROXY_NAME`.

    It takes the classes that it shares with the helpers from the dict `REPAIRS_GLOBALS`.
    """

    id: str
    category: str
    family: str
    group: str
    creator: str
    licence: str
    contract: str
    spec: RepairSpec
    broken: str
    attempt: str | None
    script: str
