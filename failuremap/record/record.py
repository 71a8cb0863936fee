"""A failure record, its parts, and `Rejected`, which stands for input that is not a record."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from failuremap.record.findings import Finding

KNOWN_STAGES = ("broken", "attempt", "fixed")
MOST_STAGES = 16
DEFAULT_TARGETS = ("solve",)
# The two fields of a record that hold stages. A member of each is a stage only if it has the key given here.
STAGE_SECTIONS = {"implementations": "source", "verification": "stdout"}
HARNESS_NAMES = frozenset(["N", "check", "observations"])
ORACLE_FIELD, TARGETS_FIELD = "oracle", "targets"
PROJECT_FIELD, PROJECT_FORMAT = "project", 1
_TOP_LEVEL = re.compile(
    r"(?m)^\ufeff?(?:(?:(?:async +)?def|class) +(\w+)|(\w[\w, ]{0,200}+)(?:=(?!=)|: *\w))"
)
_DEFINITION = re.compile(
    r"^\ufeff?(?:def +(valid|solve|inputs|observe) *\(|(valid|solve|inputs|observe) *=)", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a record starts. `path` is as the user gave it. If `packed`, `line` is in the unpacked text."""

    path: str
    member: str | None = None
    index: int | None = None
    line: int = 1
    packed: bool = False
    column: int = field(default=1, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Quicker than a dataclass's own way, which matters to a process that feeds many workers."""
        return Origin, (self.path, self.member, self.index, self.line, self.packed, self.column)

    @property
    def file(self) -> str:
        return self.path if self.member is None else f"{self.path}!{self.member}"

    def __str__(self) -> str:
        return self.file if self.index is None else f"{self.file}[{self.index}]"


class Observation(NamedTuple):
    check: str
    actual: Any
    expected: Any
    passed: bool


@dataclass(frozen=True, slots=True)
class Recording:
    """What a stage's script did when the record was made."""

    exit_code: int
    passed: bool
    observations: tuple[Observation, ...]
    stdout: str
    stderr: str | None


@dataclass(frozen=True, slots=True)
class Stage:
    name: str
    source: str
    sha256: str
    recording: Recording

    @property
    def is_a_repair(self) -> bool:
        return self.name == "fixed" if self.name in KNOWN_STAGES else self.recording.passed


@dataclass(frozen=True, slots=True)
class Record:
    """A record that fits the schema. `data` is all of its JSON, and `text` is that JSON before parsing."""

    id: str
    origin: Origin
    stages: tuple[Stage, ...] = field(repr=False)
    data: Mapping[str, Any] = field(repr=False)
    text: str = field(repr=False)

    @property
    def targets(self) -> tuple[str, ...]:
        """The top-level names that a repair may replace: in the script, or in the project that it holds."""
        return targets_of(self.data)

    @property
    def holds_a_project(self) -> bool:
        return holds_a_project(self.data)

    def get(self, *path: str) -> Any:
        """The field at this path, or None where the record has none."""
        value: Any = self.data
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def stage(self, name: str) -> Stage | None:
        return next((stage for stage in self.stages if stage.name == name), None)


@dataclass(frozen=True, slots=True)
class Rejected:
    """Input that is not a well-formed record. `id` is None if it cannot be read."""

    id: str | None
    origin: Origin
    findings: tuple[Finding, ...]
    id_line: int | None = None


def record_of(data: Mapping[str, Any], origin: Origin, text: str) -> Record:
    """The record in JSON whose `implementations` and `verification` fit the schema."""
    scripts, recordings = data["implementations"], data["verification"]
    recorded = stage_names(recordings, having="stdout")
    stages = tuple(
        Stage(name, scripts[name]["source"], scripts[name]["sha256"], _recording(recordings[name]))
        for name in stage_names(scripts, having="source")
        if name in recorded
    )
    claimed = data.get("id")
    return Record(claimed if isinstance(claimed, str) else "", origin, stages, data, text)


def _recording(fields: dict[str, Any]) -> Recording:
    observations = [
        Observation(item["check"], item["actual"], item["expected"], item["passed"])
        for item in fields["observations"]
    ]
    return Recording(
        int(fields["exit_code"]),
        fields["passed"],
        tuple(observations),
        fields["stdout"],
        fields.get("stderr"),
    )


def stage_names(members: Mapping[str, Any], having: str) -> list[str]:
    """The names of the stages in `implementations` or `verification`, in running order.

    A member counts as a stage only if it has the key `having`.
    """
    found = {name for name, member in members.items() if isinstance(member, dict) and having in member}
    return [name for name in KNOWN_STAGES if name in found] + sorted(found.difference(KNOWN_STAGES))


def holds_a_project(data: Mapping[str, Any]) -> bool:
    project = data.get(PROJECT_FIELD)
    return isinstance(project, dict) and project.get("format") == PROJECT_FORMAT and "shown" in project


def targets_of(data: Mapping[str, Any]) -> tuple[str, ...]:
    """The names in `targets`, if `broken` defines them all. An older record may use that field otherwise."""
    names = data.get(TARGETS_FIELD)
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        return DEFAULT_TARGETS
    if not all(map(str.isidentifier, names)) or not (holds_a_project(data) or not undefined_targets(data)):
        return DEFAULT_TARGETS
    return tuple(dict.fromkeys(names))


def undefined_targets(data: Mapping[str, Any]) -> list[Any]:
    """The members of a list `targets` that are not top-level names of the program in `broken`."""
    names, source = data.get(TARGETS_FIELD), data.get("implementations", {}).get("broken", {}).get("source")
    if not isinstance(names, list):
        return []
    defined = {
        name for found in _TOP_LEVEL.findall(source or "") for name in re.findall(r"\w+", " ".join(found))
    }
    return [name for name in names if not isinstance(name, str) or name not in defined - HARNESS_NAMES]


def as_oracle(value: object) -> str | None:
    """The value if it is an oracle, which is text that defines one of an oracle's functions; else None.

    Older records may use a field named `oracle` for something else.
    """
    return value if isinstance(value, str) and _DEFINITION.search(value) else None
