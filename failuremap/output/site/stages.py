"""A record's stages, as its page shows them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from failuremap.model.case import Case
from failuremap.model.pairing import Change
from failuremap.model.record import KNOWN_STAGES, Observation, Stage
from failuremap.output.site.differences import DiffLine, hunks
from failuremap.output.site.doubts import Doubts, Numbered


class ShownCheck(NamedTuple):
    """One stage's observation. It has no `change` in `broken`, or if it is disproved."""

    anchor: str
    observation: Observation
    change: Change | None
    disproofs: list[Numbered]


@dataclass(frozen=True, slots=True)
class ShownStage:
    """A stage and its `diff` from `broken`. If it `is_a_repair`, it is folded behind a warning."""

    stage: Stage
    anchor: str
    checks: list[ShownCheck]
    diff: list[list[DiffLine]] | None
    is_confirmed: bool
    is_change_confirmed: bool  # both this stage and `broken` ran as recorded
    is_a_repair: bool


def shown_stages(case: Case, doubts: Doubts) -> list[ShownStage]:
    shown, broken = [], case.record.stages[0]
    for number, stage in enumerate(case.record.stages, 1):
        is_known = stage.name in KNOWN_STAGES
        anchor = stage.name if is_known else f"stage-{number}"
        shown.append(
            ShownStage(
                stage,
                anchor,
                list(_checks(case, stage, anchor, doubts)),
                None if stage is broken else hunks(broken.source, stage.source),
                doubts.confirms(stage.name),
                doubts.confirms(stage.name) and doubts.confirms(broken.name),
                stage.name == "fixed" if is_known else stage.recording.passed,
            )
        )
    return shown


def _checks(case: Case, stage: Stage, anchor: str, doubts: Doubts) -> Iterator[ShownCheck]:
    changes = case.changes.get(stage.name)
    for index, observation in enumerate(stage.recording.observations):
        disproofs = doubts.at("verification", stage.name, "observations", index)
        change = changes[index] if changes and not disproofs else None
        yield ShownCheck(f"{anchor}-check-{index + 1}", observation, change, disproofs)


def anchors_of_findings(stages: list[ShownStage], doubts: Doubts) -> dict[int, str]:
    """For each error's number, the nearest place on the page to what it disproves."""
    anchors = {item.number: "digest" for item in doubts.at("sha256")}
    for shown in stages:
        for section in ("implementations", "verification"):
            for number, finding in doubts.at(section, shown.stage.name):
                anchors[number] = shown.anchor + (f"-L{finding.script_line}" if finding.script_line else "")
        anchors |= {item.number: check.anchor for check in shown.checks for item in check.disproofs}
    return anchors
