"""A record's stages as its page shows them: highlighted, and marked where a finding disproves them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from failuremap.reading.case import Case, part_to_read
from failuremap.record.check_pairs import Change
from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.json_values import pointer
from failuremap.record.record import KNOWN_STAGES, Observation, Stage
from failuremap.site.marked_differences import DiffLine, hunks
from failuremap.writing.escaping import inert_lines

_LARGEST_HIGHLIGHTED = 100_000
# The lexer's patterns are slow on a very long line, and on a long run of blank ones.
_LONGEST_LINE = 2_000
_MANY_BLANKS = re.compile(r"(?:\n *){50}")
_BEFORE_A_DEFINITION = re.compile(r"(?<=[^\\]\n)(?=def |class )")
_LEXER = PythonLexer(stripnl=False)
_FORMATTER = HtmlFormatter(nowrap=True)


class Numbered(NamedTuple):
    """A finding with its number on the page, which its anchor is made from."""

    number: int
    finding: Finding


class Doubts:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self.by_code: dict[Code, list[Numbered]] = defaultdict(list)
        self._within: dict[str, list[Numbered]] = defaultdict(list)
        self._stages: set[str | None] = set()
        for item in map(Numbered._make, enumerate(findings, 1)):
            finding = item.finding
            self.by_code[finding.code].append(item)
            if finding.severity is Severity.ERROR:
                for place in accumulate(f"/{step}" for step in finding.pointer.split("/")[1:]):
                    self._within[place].append(item)
                # These fault a stage whose checks may be true, or that a run has borne out.
                is_of_stdout = finding.check is not None and finding.pointer.endswith("/stdout")
                if not (finding.code is Code.OUTCOME or finding.pointer == "/checks" or is_of_stdout):
                    self._stages.add(finding.stage)

    def at(self, *steps: str | int) -> list[Numbered]:
        """The errors at this place in the record, or within it."""
        return self._within.get(pointer(*steps), []) if self._within else []

    def confirms(self, stage: str) -> bool:
        """Whether the stage ran as recorded. If not, even the values that no finding names are unproved."""
        return stage not in self._stages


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
    script: str  # or only its start
    checks: list[ShownCheck]
    diff: list[list[DiffLine]] | None
    is_confirmed: bool
    is_change_confirmed: bool  # both this stage and `broken` ran as recorded
    is_a_repair: bool


def shown_stages(case: Case, doubts: Doubts) -> list[ShownStage]:
    shown, broken = [], case.record.stages[0]
    for number, stage in enumerate(case.record.stages, 1):
        anchor = stage.name if stage.name in KNOWN_STAGES else f"stage-{number}"
        shown.append(
            ShownStage(
                stage,
                anchor,
                script := part_to_read(case.record, stage),
                list(_checks(case, stage, anchor, doubts)),
                None if stage is broken else hunks(part_to_read(case.record, broken), script),
                doubts.confirms(stage.name),
                doubts.confirms(stage.name) and doubts.confirms(broken.name),
                stage.is_a_repair,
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


def _highlighted(source: str) -> list[str]:
    """The HTML of each line."""
    lines = inert_lines(source)
    code = "\n".join(lines) + "\n"
    if len(code) > _LARGEST_HIGHLIGHTED or max(map(len, lines)) > _LONGEST_LINE or _MANY_BLANKS.search(code):
        return list(map(escape, lines))
    return "".join(map(_highlighted_part, _parts(code))).split("\n")[: len(lines)]


def numbered(source: str, anchor: str) -> Markup:
    """The script as HTML in which each line has an id, such as `broken-L3`.

    The style sheet draws the line numbers, so they are not copied with the text.
    """
    return Markup(
        "".join(
            f'<span id="{anchor}-L{number}"><a href="#{anchor}-L{number}" data-line="{number}" '
            f'tabindex="-1"></a>{line}\n</span>'
            for number, line in enumerate(_highlighted(source), 1)
        )
    )


def _parts(code: str) -> Iterator[str]:
    """Cut a script before its definitions, so that parts that the stages share are highlighted only once.

    Highlighting takes most of a build's time, and the stages share all but `solve`.
    """
    held, doubles, singles = [], 0, 0
    for part in _BEFORE_A_DEFINITION.split(code):
        held.append(part)
        doubles, singles = doubles + part.count('"""'), singles + part.count("'''")
        if doubles % 2 == singles % 2 == 0:
            yield "".join(held)
            held = []
    if held:
        yield "".join(held)


@lru_cache(maxsize=64)
def _highlighted_part(code: str) -> str:
    return highlight(code, _LEXER, _FORMATTER)
