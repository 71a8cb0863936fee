"""A record as short lines, so that a small change touches few of them. Only timings are left out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from failuremap.record.check_pairs import paired
from failuremap.record.digests import source_digest
from failuremap.record.json_values import literal, same
from failuremap.record.printed_result import find_result
from failuremap.record.record import ORACLE_FIELD, STAGE_SECTIONS, Observation, Record, Stage

_FIRST = ("id", "title", "abstract", "contract", "root_cause", "failed_approach", "repair")
_OF_A_RECORDING = ("exit_code", "passed", "observations", "stdout", "stderr")
_AFTER_A_LINE = re.compile(r"\n|(?<=\r)(?!\n)")  # Python ends a line at a lone CR too
_BETWEEN_SENTENCES = re.compile(r"(?<=[.;?!]) (?=\S)")
_PLAIN_KEY = re.compile(r"[\w-]+")
_LIKE_A_VALUE = re.compile(r"""[\[{'"]|(-?[\d_]+(\.\d*)?(e[-+]?\d+)?|None|True|False|nan|-?inf)\Z""")


def lines_in(text: str) -> list[str]:
    """Split text into lines. A CR is kept in its line, so that a change of line ends shows in a diff."""
    return _AFTER_A_LINE.split(text.removesuffix("\n"))


def fields(record: Record) -> dict[str, list[str]]:
    """The lines of each field, by dotted name, without the sources and recordings of the stages."""
    data = {key: record.data[key] for key in (*_FIRST, *sorted(record.data)) if key in record.data}
    for section in STAGE_SECTIONS if record.stages else ():
        own = {stage.name: _further(data[section][stage.name], section, stage) for stage in record.stages}
        rest = {name: part for name, part in (data[section] | own).items() if part or name not in own}
        data[section] = rest
        if not rest:
            del data[section]
    return dict(field for key, value in data.items() for field in _flattened(_key(key), value))


def _further(members: Mapping[str, Any], section: str, stage: Stage) -> dict[str, Any]:
    shown: tuple[str, ...] = (*_OF_A_RECORDING, "elapsed_ms")
    if section == "implementations":
        shown = ("source",) if source_digest(stage.name, stage.source, stage.sha256) else ("source", "sha256")
    return {key: value for key, value in members.items() if key not in shown}


def _key(key: str) -> str:
    return key if _PLAIN_KEY.fullmatch(key) else repr(key)


def _flattened(name: str, value: Any) -> Iterator[tuple[str, list[str]]]:
    if isinstance(value, dict) and value:
        for key in sorted(value):
            yield from _flattened(f"{name}.{_key(key)}", value[key])
    elif isinstance(value, list) and value:
        yield name, [f"* {literal(item)}" for item in value]
    elif not isinstance(value, str) or (len(value) < 40 and _LIKE_A_VALUE.match(value)):
        yield name, [literal(value)]
    elif name == ORACLE_FIELD or name.endswith(".source"):
        yield name, lines_in(value)
    else:
        yield name, [sentence for line in lines_in(value) for sentence in _BETWEEN_SENTENCES.split(line)]


def checks(record: Record) -> tuple[Observation, ...]:
    return record.stages[0].recording.observations if record.stages else ()


def expectation(check: Observation) -> str:
    return f"{check.check!r} expects {literal(check.expected)}"


def tally(stage: Stage) -> str:
    recording = stage.recording
    failing = sum(not item.passed for item in recording.observations)
    verdict = "passes" if recording.passed else "fails"
    return (
        f"{verdict}, with exit {recording.exit_code}: {failing} of {len(recording.observations)} checks fail"
    )


def recording_lines(record: Record, stage: Stage) -> list[str]:
    recording = stage.recording
    lines = [tally(stage)]
    raw = record.data["verification"][stage.name]["observations"]
    for members, (item, usual) in zip(raw, paired(recording.observations, checks(record)), strict=False):
        assert item is not None
        line = f"{'pass' if item.passed else 'FAIL'} {item.check!r} gives {literal(item.actual)}"
        if not (usual and same(usual.expected, item.expected)):
            line += f", and here expects {literal(item.expected)}"
        if further := {key: value for key, value in members.items() if key not in Observation._fields}:
            line += f", with {literal(further)}"
        lines.append(line)
    lines += (f"stdout: {line}" for line in lines_in(recording.stdout) if not _repeats(line, stage, raw))
    return lines + [f"stderr: {line}" for line in (lines_in(recording.stderr) if recording.stderr else [])]


def _repeats(line: str, stage: Stage, observations: list[Any]) -> bool:
    """Whether a line of stdout is just the result object, which repeats the recorded observations."""
    result = find_result(line) if line.startswith("{") and line.endswith("}") else None
    return bool(result and result.passed is stage.recording.passed and same(result.items, observations))


def reading(record: Record) -> dict[str, list[str]]:
    """The whole record as readable lines, grouped under the title of each part."""
    parts = fields(record)
    if record.stages:
        parts["the checks"] = list(map(expectation, checks(record)))
    for stage in record.stages:
        parts[f"source of {stage.name}"] = lines_in(stage.source)
        parts[f"recording of {stage.name}"] = recording_lines(record, stage)
    return parts
