"""A draft, which is a record before its scripts have run; and turning one into a record, and back."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from failuremap.record.digests import SCHEME, seal, sealed_part, sha256_of
from failuremap.record.findings import Code, Finding
from failuremap.record.json_values import brief, pointer
from failuremap.record.printed_result import find_result
from failuremap.record.record import Record, stage_names
from failuremap.sandbox.jobs import Execution
from failuremap.verifying.reproduction import text_of

SURROGATE = re.compile("[\ud800-\udfff]")
_OBSERVED = ("exit_code", "passed", "observations", "stdout", "stderr", "elapsed_ms")
_DERIVED = ("checks", "verified", "sha256", "digest_scheme")
_ABOUT_THE_RUN = ("python", "generated_at")


@dataclass(frozen=True, slots=True)
class Draft:
    """A record that is being made. `data` is its JSON so far, with the `source` of each stage.

    `places` maps a JSON pointer to where the author wrote that part, and always has the empty pointer. For a
    stage that was assembled from several files, `lines` gives the place of each line of its script.
    """

    data: Mapping[str, Any]
    places: Mapping[str, str]
    inputs: Sequence[str]
    lines: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def place_of(self, finding: Finding) -> str:
        lines = self.lines.get(finding.stage or "", ())
        if finding.script_line and finding.script_line <= len(lines):
            return lines[finding.script_line - 1]
        pointer = finding.pointer
        while pointer not in self.places:
            pointer = pointer.rpartition("/")[0]
        return self.places[pointer]


def printed_by(run: Execution) -> dict[str, str]:
    return {"stdout": text_of(run.stdout), "stderr": text_of(run.stderr)}


def recorded(data: Mapping[str, Any], runs: Mapping[str, Execution], python: str) -> dict[str, Any]:
    """The draft's data with these runs as its recordings. Each run must have printed a result.

    No date or timing goes in, so the same case gives the same digest.
    """
    scripts, recordings = dict(data["implementations"]), dict(_object(data.get("verification")))
    for name, run in runs.items():
        result = find_result(text_of(run.stdout))
        assert result is not None
        scripts[name] = scripts[name] | {"sha256": sha256_of(scripts[name]["source"].encode())}
        observed = {"exit_code": run.exit_code, "passed": result.passed, "observations": result.items}
        recordings[name] = _object(recordings.get(name)) | observed | printed_by(run)
    provenance = data.get("provenance", {})
    return _without(
        data, "implementations", "verification", *(["member_only"] if "fixed" in runs else [])
    ) | {
        "provenance": provenance | {"python": python} if isinstance(provenance, dict) else provenance,
        "checks": len(recordings["broken"]["observations"]),
        "verified": True,
        "implementations": scripts,
        "verification": recordings,
    }


def unsealable(data: Mapping[str, Any]) -> Iterator[Finding]:
    """The values that RFC 8785 cannot write."""
    pending: list[tuple[str, Any]] = [("", sealed_part(data))]
    while pending:
        place, value = pending.pop()
        if isinstance(value, dict):
            pending += [
                (place + pointer(key), part) for key, member in value.items() for part in (key, member)
            ]
        elif isinstance(value, list):
            pending += [(place + pointer(index), member) for index, member in enumerate(value)]
        elif isinstance(value, str) and SURROGATE.search(value):
            yield Finding(
                Code.CASE_DIGEST, f"{place} has no RFC 8785 form to seal: it is not UTF-8 text", place
            )
        elif isinstance(value, int | float) and not abs(value) < (
            math.inf if isinstance(value, float) else 2**53
        ):
            yield Finding(
                Code.CASE_DIGEST, f"{place} has no RFC 8785 form to seal: put {brief(value)} in quotes", place
            )


def sealed(data: Mapping[str, Any]) -> dict[str, Any]:
    unsealed = _without(data, "sha256") | {"digest_scheme": SCHEME}
    return unsealed | {"sha256": seal(unsealed)}


def as_draft(record: Record) -> dict[str, Any]:
    """The record's data without what `pack` fills in.

    A digest of another scheme is kept as `derived_from`.
    """
    scripts, recordings = dict(record.data["implementations"]), dict(record.data["verification"])
    for name in stage_names(scripts, having="source"):
        scripts[name] = _without(scripts[name], "sha256")
    for name in stage_names(recordings, having="stdout"):
        if further := _without(recordings.pop(name), *_OBSERVED):
            recordings[name] = further
    provenance = _without(record.get("provenance") or {}, *_ABOUT_THE_RUN)
    if record.get("digest_scheme") != SCHEME:
        if "derived_from" in provenance:
            provenance["itself_derived_from"] = provenance["derived_from"]
        provenance["derived_from"] = record.data["sha256"]
    parts = {"provenance": provenance, "implementations": scripts, "verification": recordings}
    return _without(record.data, *_DERIVED) | parts


def may_be_packed_over(record: Mapping[str, Any], draft: Mapping[str, Any]) -> bool:
    """Whether the record was sealed as `pack` seals, or is the one that the draft was unpacked from."""
    origin = _object(draft.get("provenance")).get("derived_from")
    return record.get("digest_scheme") == SCHEME or (origin is not None and record.get("sha256") == origin)


def _without(members: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in members.items() if key not in keys}


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
