"""A record's hidden tests, and the file that `fmap harden` keeps them in. Their code is never run here."""

from __future__ import annotations

import os
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from failuremap.corpus.discovery import find_files
from failuremap.corpus.file_reading import read_pieces
from failuremap.corpus.json_parsing import Document, parse
from failuremap.errors import InputError
from failuremap.guest.hidden_test_types import NOTHING, TRUTH, VALUE, ExtraTest, Leniency, Suite
from failuremap.guest.messages import MalformedMessageError, checked
from failuremap.record.digests import Fingerprint
from failuremap.record.json_values import brief
from failuremap.record.record import Record
from failuremap.writing.escaping import json_text

EXTRA_FORMAT = 2

_FORMATS = range(1, EXTRA_FORMAT + 1)  # each only adds fields to the one before


@dataclass(frozen=True, slots=True)
class ExtraTests:
    """One record's tests. `content` is a digest of the record, and `observe` is code that the calls use.

    Unless they are `exact`, some calls may lie outside the contract, so a repair need not pass them all.
    """

    task_id: str
    content: str
    observe: str
    tests: tuple[ExtraTest, ...]
    leniency: Leniency = field(default_factory=Leniency)
    exact: bool = True
    place: str = ""  # the file and line that they were read from, if any

    def suite(self, target: str) -> Suite:
        return Suite(target, self.observe, self.leniency, self.tests)


def content_of(record: Record) -> str:
    """A digest of all that the case digest covers. It does not depend on how the file is laid out."""
    return Fingerprint.of(record.text).sealed.hex()


def refuse_if_for_another(extra: ExtraTests, record: Record) -> None:
    if extra.content != content_of(record):
        raise InputError(
            f"{extra.place}: these tests were made for other content of {record.id} than is in "
            f"{record.origin}; run fmap harden again"
        )


def read_extra(path: str | None, wanted: Container[Any] | None = None) -> dict[str, ExtraTests]:
    """The extra tests in a file, by record id; only those of the `wanted` ids, if given.

    One bad line refuses the whole file, because a repair would be graded too leniently with tests missing.
    """
    if path is None:
        return {}
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder; name a file that `fmap harden` wrote")
    found, places = {}, dict[str, str]()
    for document in map(parse, read_pieces(find_files([path]))):
        if not isinstance(document, Document):
            raise InputError(f"{path}:{document.findings[0].line}: {document.findings[0].message}")
        extra = _extra_tests(document.data, f"{path}:{document.origin.line}")
        if (first := places.get(extra.task_id)) is not None:
            raise InputError(f"{extra.place}: {brief(extra.task_id)} already has extra tests, at {first}")
        places[extra.task_id] = extra.place
        if wanted is None or extra.task_id in wanted:
            found[extra.task_id] = extra
    if not places:
        raise InputError(f"no extra tests in {path}")
    return found


def _extra_tests(data: Any, place: str) -> ExtraTests:
    match data:
        case {"extra_format": version} if version not in _FORMATS:
            raise InputError(
                f"{place}: extra_format is {brief(version)}, but this fmap reads only 1 to {EXTRA_FORMAT}"
            )
        case {
            "extra_format": _,
            "task_id": str(task_id),
            "content": str(content),
            "observe": str(observe),
            "tests": [_, *_] as tests,
        }:
            leniency = _leniency(data.get("leniency", {}), place)
            made = tuple(_test(test, place) for test in tests)
            return ExtraTests(task_id, content, observe, made, leniency, place=place)
    raise InputError(f"{place}: expected a line that `fmap harden` wrote, found {brief(data)}")


def _test(data: Any, place: str) -> ExtraTest:
    match {"leaves": "", "passed_by": []} | data if isinstance(data, dict) else data:
        case {"call": str(call), "leaves": str(leaves), "passed_by": [*names]} if isinstance(
            expected := data.get("gives", data.get("raises")), str
        ):
            flags = (data.get(name) is True for name in ("public", "large"))
            return ExtraTest(call, expected, "gives" not in data, leaves, tuple(map(str, names)), *flags)
    raise InputError(f"{place}: a test needs a call, and what it gives or raises; found {brief(data)}")


def _leniency(data: Any, place: str) -> Leniency:
    if isinstance(data, dict):
        with suppress(MalformedMessageError):
            leniency = checked(Leniency, [data.get(*field) for field in Leniency()._asdict().items()])
            if leniency.compares in (VALUE, TRUTH, NOTHING):
                return leniency
    raise InputError(f"{place}: leniency is not as `fmap harden` writes it; found {brief(data)}")


def extra_line(extra: ExtraTests) -> str:
    heading = {"extra_format": EXTRA_FORMAT, "task_id": extra.task_id, "content": extra.content}
    rules = {"observe": extra.observe, "leniency": extra.leniency._asdict()}
    return json_text(heading | rules | {"tests": list(map(_test_fields, extra.tests))}) + "\n"


def _test_fields(test: ExtraTest) -> dict[str, Any]:
    optional = {name: value for name in ExtraTest._field_defaults if (value := getattr(test, name))}
    return {"call": test.call, "raises" if test.raises else "gives": test.expected, **optional}
