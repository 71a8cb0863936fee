"""Telling a new Python's wording, which may be recorded again, from a change in what a script does."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice, zip_longest
from typing import Any

from failuremap.record.check_pairs import paired
from failuremap.record.findings import Code, Finding
from failuremap.record.json_values import brief, contrast, pointer, same
from failuremap.record.printed_result import find_result
from failuremap.record.record import Observation, Record, Recording
from failuremap.sandbox.jobs import Execution
from failuremap.verifying.reproduction import DOES_NOT_FINISH, text_of

BY_HAND = "if that is right, use fmap unpack and fmap pack"
_MINOR_VERSION = re.compile(r"[0-9]{1,4}\.[0-9]{1,4}(?![0-9])")
# Each script writes an exception in its own way: by its class, after a word, or by its message alone.
_EXCEPTION = re.compile(
    r"\b(?:[A-Z]\w{0,80}?)?(?:Error|Exception)(?:Group)?\b|\b(?:Stop(?:Async)?Iteration|SystemExit)\b"
    r"|^(?i:raise[sd]\b(?: [\w.]+)?|error\b|exception\b)"
    rf"|^(?:No module named|cannot import name|module (?='[\w.]+' has no attribute)|{DOES_NOT_FINISH}$)"
)
_PRINTED = re.compile(r"^(?:Traceback \(most recent|[\w.]{0,200}(?:Error|Exception)\b)", re.MULTILINE)


def changed_outcomes(record: Record, runs: Mapping[str, Execution]) -> Iterator[Finding]:
    """For each stage, the first check that has changed its outcome, appeared or vanished.

    Each run must have printed a result.
    """
    for stage in record.stages:
        result = find_result(text_of(runs[stage.name].stdout))
        assert result is not None
        before = stage.recording.observations
        now = list(islice(result.observations(), len(before) + 1))
        # By place, since a label may quote a value; and by label, since checks may have changed places.
        by_label = (pair for pair in paired(before, now) if all(pair))
        for old, new in chain(zip_longest(before, now), by_label):
            if (was := _outcome(old)) != (is_now := _outcome(new)):
                label = next(item.check for item in (old, new) if item)
                message = (
                    f"the check {brief(label)} has changed its outcome, from {was} to {is_now}; {BY_HAND}"
                )
                yield Finding(Code.OUTCOME, message, pointer("verification", stage.name), stage.name)
                break


def beyond_wording(record: Record, runs: Mapping[str, Execution], lacking: str | None) -> Iterator[Finding]:
    """For each stage, the first change that is more than one of wording. Each run must have a result.

    If the Python that the record names is `lacking`, nothing shows that the old recording was ever true. Then
    only text and the rounding of floats may change.
    """
    for stage in record.stages:
        if change := next(_changes(stage.recording, runs[stage.name], lacking), None):
            place = pointer("verification", stage.name)
            yield Finding(Code.OUTCOME, f"{change}; {BY_HAND}", place, stage.name)


def minor_version(version: str | None) -> str | None:
    match = _MINOR_VERSION.match(version or "")
    return match[0] if match else None


def _changes(recording: Recording, run: Execution, lacking: str | None) -> Iterator[str]:
    result = find_result(text_of(run.stdout))
    assert result is not None
    before = recording.observations
    after = list(islice(result.observations(), len(before)))
    for old, new in chain(zip(before, after, strict=False), paired(before, after)):
        if old is None or new is None:
            continue
        for verb, was, now in (("gave", old.actual, new.actual), ("expected", old.expected, new.expected)):
            if cause := _more_than_wording(was, now, lacking):
                left, right = contrast(was, now, 80)
                yield f"the check {brief(old.check)} {verb} {left}, and now {right}: {cause}"
    for name, text, output in (
        ("stdout", recording.stdout, run.stdout),
        ("stderr", recording.stderr, run.stderr),
    ):
        if text is not None and bool(_PRINTED.search(text)) != bool(_PRINTED.search(text_of(output))):
            yield f"an exception has appeared on {name}, or has vanished"


def _more_than_wording(old: Any, new: Any, lacking: str | None) -> str | None:
    if _exceptions(old) != _exceptions(new):
        return "an exception has appeared, vanished or changed its class"
    parts = list(_differing_parts(old, new))
    # A script may record an exception as any text, as null, or under a key of its own.
    if any(isinstance(was, dict) or _kind(was) is not _kind(now) for was, now in parts):
        return "that is another kind of value"
    if lacking and not all(isinstance(was, str) or _is_rounding(was, now) for was, now in parts):
        return f"only {lacking} could show that the old value was true, and none was found"
    return None


def _exceptions(value: Any) -> list[str]:
    """The first sign of an exception in each text within the value. Later ones are in its message."""
    found, pending = [], [value]
    while pending:
        match pending.pop():
            case str(text) if sign := _EXCEPTION.search(text):
                found.append(sign[0])
            case list(items):
                pending += items
            case dict(members):
                pending += chain(*members.items())
    return found


def _differing_parts(old: Any, new: Any) -> Iterator[tuple[Any, Any]]:
    """The smallest parts that differ. Lists of two lengths count as one, and so may their items."""
    pending = [(old, new)]
    while pending:
        match pending.pop():
            case dict(was), dict(now) if was.keys() == now.keys():
                pending += ((was[key], now[key]) for key in was)
            case list(was), list(now):
                pending += zip(was, now, strict=False)
                if len(was) != len(now):
                    yield was, now
            case one, other if not same(one, other):
                yield one, other


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


def _is_rounding(old: Any, new: Any) -> bool:
    return type(old) is type(new) is float and math.isclose(old, new, abs_tol=1e-12)


def _outcome(check: Observation | None) -> str:
    return "absent" if check is None else "passing" if check.passed is True else "failing"
