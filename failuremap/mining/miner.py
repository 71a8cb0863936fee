"""Mines many commits into a folder of records. A journal there lets a later run pass over what is known."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from failuremap.capturing.project_sources import public_name
from failuremap.errors import InputError, SandboxError
from failuremap.guest.messages import MalformedMessageError, Message, checked
from failuremap.mining.commit_files import files_of
from failuremap.mining.commit_mining import CommitMining
from failuremap.mining.history import Commit, History
from failuremap.mining.project_layout import Layout
from failuremap.mining.record_fields import id_of, licence_of, prose_of
from failuremap.mining.record_proof import proved_record
from failuremap.mining.skips import Reason, SkippedError
from failuremap.pools.steps import Steps, streamed
from failuremap.sandbox.options import Runner
from failuremap.verifying.verifier import Verifier
from failuremap.version import __version__
from failuremap.writing.destinations import naming, write_whole

JOURNAL, JOURNAL_FORMAT = ".fmap-mine.jsonl", 1


class MiningStatus(StrEnum):
    WRITTEN = "written"
    EXISTS = "exists"
    SKIPPED = "skipped"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class MiningRow:
    """What became of one commit. `record` is the path of its record, if it has one."""

    commit: Commit
    status: MiningStatus
    reason: Reason | None = None
    detail: str = ""
    record: str | None = None


class _Skip(Message):
    """A line of the journal. `terms` is a digest of all that the reason may depend on, beside the commit."""

    journal_format: int
    commit: str
    terms: str
    reason: str
    detail: str


def layout_of(history: History, sources: Sequence[str], tests: Sequence[str]) -> Layout:
    """The paths need not exist in the working tree, which may be at any commit."""

    def from_the_top(path: str) -> str:
        if (inside := history.repository.relative(path)) is None:
            raise InputError(f"{path} is outside the repository {history.repository.root}")
        return inside

    return Layout(tuple(map(from_the_top, sources)), tuple(map(from_the_top, tests)))


class Miner:
    def __init__(self, history: History, layout: Layout, folder: str, verifier: Verifier) -> None:
        self._history, self._layout, self._folder, self._verifier = history, layout, folder, verifier
        options = verifier.sandbox.options
        terms = (__version__, verifier.environment, layout, options.timeout, options.memory)
        self._terms = hashlib.sha256(ascii(terms).encode()).hexdigest()[:16]
        self._journal = Path(folder, JOURNAL)
        self._skips = {skip.commit: skip for skip in self._earlier_skips() if skip.terms == self._terms}
        self._repository_name = public_name(history.repository)

    def rows(self, commits: Sequence[Commit]) -> Iterator[MiningRow]:
        """A row for each commit, in order. Each record is on disk as soon as it is made."""
        os.makedirs(self._folder, exist_ok=True)
        with closing(self._verifier.new_pool()) as pool:
            yield from streamed(pool, map(self._row, commits))

    def _row(self, commit: Commit) -> Steps[MiningRow]:
        path = os.path.join(self._folder, f"{id_of(commit)}.json")
        if os.path.lexists(path):
            return MiningRow(commit, MiningStatus.EXISTS, record=path)
        if skip := self._skips.get(commit.oid):
            return MiningRow(commit, MiningStatus.SKIPPED, Reason(skip.reason), skip.detail)
        try:
            record = yield from self._record(commit)
        except SandboxError as fault:
            return MiningRow(commit, MiningStatus.ERROR, Reason.FAULT, str(fault))
        except RecursionError:
            return self._skipped(commit, SkippedError(Reason.SYNTAX, "its code is nested too deeply"))
        except SkippedError as refusal:
            return self._skipped(commit, refusal)
        write_whole({path: [json.dumps(record, indent=2, ensure_ascii=False).encode(), b"\n"]})
        return MiningRow(commit, MiningStatus.WRITTEN, record=path)

    def _record(self, commit: Commit) -> Steps[dict[str, object]]:
        found = files_of(commit, self._history, self._layout)
        mined = yield from CommitMining(found, Runner(self._verifier.environment.runner)).mined()
        provenance = {
            "created_by": "fmap mine, from the work of the project's authors",
            "repository": self._repository_name,
            "commit": commit.oid,
            "broken_commit": commit.parents[0],
            **licence_of(self._history, found.tree),
        }
        prose = prose_of(commit, mined.fields["targets"], mined.module, mined.symptom)
        fields = {"id": id_of(commit), **prose, **mined.fields, "provenance": provenance}
        return (yield from proved_record(fields, mined.scripts, self._verifier))

    def _skipped(self, commit: Commit, refusal: SkippedError) -> MiningRow:
        detail = " ".join(str(refusal).split())[:400]
        line = json.dumps(_Skip(JOURNAL_FORMAT, commit.oid, self._terms, refusal.reason, detail)._asdict())
        with naming(str(self._journal)), self._journal.open("a", encoding="utf-8") as file:
            file.write(f"{line}\n")
        return MiningRow(commit, MiningStatus.SKIPPED, refusal.reason, detail)

    def _earlier_skips(self) -> Iterator[_Skip]:
        """A line that was cut off costs only the time to mine its commit again."""
        for line in self._journal.read_bytes().splitlines() if self._journal.is_file() else ():
            with suppress(ValueError, MalformedMessageError):
                if isinstance(fields := json.loads(line), dict):
                    skip = checked(_Skip, list(map(fields.get, _Skip._fields)))
                    if skip.journal_format == JOURNAL_FORMAT and skip.reason in list(Reason):
                        yield skip
