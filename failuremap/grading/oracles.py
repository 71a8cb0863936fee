"""Finding a record's oracle: in the folder of `--oracles`, where it may be private, or in the record."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from failuremap.corpus.file_reading import read_text
from failuremap.errors import InputError, RefusedError
from failuremap.record.record import ORACLE_FIELD, Record, Rejected, as_oracle
from failuremap.writing.notices import warn

_MOST_NAMED = 20
_SAFE_IN_A_PATH = re.compile(r"[A-Za-z0-9-]+")


class Oracles:
    """Finds each record's oracle. A file `ID.py` in the folder wins over the record's own `oracle` field."""

    def __init__(self, folder: str | None) -> None:
        if folder is not None and not os.path.isdir(folder):
            raise InputError(f"--oracles {folder}: no such folder")
        self._folder = folder
        self._read: dict[str, str | InputError | RefusedError] = {}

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

    def warn_of_unmatched(self, ids: Iterable[str | None]) -> None:
        """`ids` is read only if there is a folder of oracles."""
        for line in self.unmatched_in_words(ids):
            warn(line)

    def of(self, record: Record) -> str | None:
        """The source of the record's oracle, or None if it has none."""
        found = self.only_for(record.id)._read.get(record.id)
        if isinstance(found, Exception):
            raise found
        return as_oracle(record.get(ORACLE_FIELD)) if found is None else found

    def only_for(self, name: str) -> Oracles:
        """A finder for the record of this id, which needs no disk. The id may be a malformed record's."""
        if self._folder is None:
            return self
        own, path = Oracles(None), os.path.join(self._folder, f"{name}.py")
        if _SAFE_IN_A_PATH.fullmatch(name) and os.path.lexists(path):
            try:
                own._read[name] = read_text(path)
            except (InputError, RefusedError) as error:
                own._read[name] = error
        return own


def private_oracle(record: Record | Rejected, oracles: Oracles) -> str | None:
    """The record's oracle, unless that is the one in the record itself. It is "" if it cannot be read."""
    if isinstance(record, Rejected):
        return None
    try:
        oracle = oracles.of(record)
    except (InputError, RefusedError):
        return ""
    return None if oracle == as_oracle(record.get(ORACLE_FIELD)) else oracle
