"""Reading files of extra tests and folders of oracles. Their code is only read as text, never run."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from failuremap.corpus.cases.text import read_text
from failuremap.corpus.discovery import find_files
from failuremap.corpus.parsing import Document, parse
from failuremap.corpus.streams.reading import read_pieces
from failuremap.model.errors import InputError
from failuremap.model.extra import EXTRA_FORMAT, ExtraTest, ExtraTests, Leniency
from failuremap.model.oracle import ORACLE_FIELD, as_oracle
from failuremap.model.record import Record
from failuremap.model.values import brief

_MOST_NAMED = 20
_FORMATS = range(1, EXTRA_FORMAT + 1)  # each only adds fields to the one before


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
    match Leniency()._asdict() | data if isinstance(data, dict) else data:
        case {
            "any_order": [*any_order],
            "any_sequence": [*any_sequence],
            "relative": int(relative) | float(relative),
            "absolute": int(absolute) | float(absolute),
            "compares": "value" | "truth" | "nothing" as compares,
            "has_weak_checks": bool(has_weak_checks),
        } if all(isinstance(pattern, list) for pattern in (*any_order, *any_sequence)):
            patterns = tuple(map(tuple, any_order)), tuple(map(tuple, any_sequence))
            return Leniency(*patterns, relative, absolute, compares, has_weak_checks)
    raise InputError(f"{place}: leniency is not as `fmap harden` writes it; found {brief(data)}")


class Oracles:
    """Finds each record's oracle. A file `ID.py` in the folder wins over the record's own `oracle` field."""

    def __init__(self, folder: str | None) -> None:
        if folder is not None and not os.path.isdir(folder):
            raise InputError(f"--oracles {folder}: no such folder")
        self._folder = folder

    def unmatched(self, ids: Iterable[str | None]) -> list[str]:
        """The Python files in the folder that are named for none of these ids, and so are never used."""
        if self._folder is None:
            return []
        names = {name for name in os.listdir(self._folder) if ".py" in Path(name.lower()).suffixes}
        names.difference_update(f"{name}.py" for name in ids)
        return [os.path.join(self._folder, name) for name in sorted(names) if not name.startswith(".")]

    def unmatched_in_words(self, ids: Iterable[str | None]) -> list[str]:
        rule, paths = "an oracle's name is its record's id and .py", self.unmatched(ids)
        lines = [f"{path} matches no record, so it is not used: {rule}" for path in paths[:_MOST_NAMED]]
        more = len(paths) - len(lines)
        return [*lines, f"nor do {more:,} more files in {self._folder}"] if more else lines

    def of(self, record: Record) -> str | None:
        """The source of the record's oracle, or None if it has none.

        The id is safe in a path: it is only letters, a hyphen and digits.
        """
        if self._folder is not None and os.path.lexists(
            path := os.path.join(self._folder, f"{record.id}.py")
        ):
            return read_text(path)
        return as_oracle(record.get(ORACLE_FIELD))
