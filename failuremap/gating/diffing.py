"""`fmap diff`: showing what has changed. Nothing is run."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from failuremap.corpus.file_reading import read_pieces
from failuremap.corpus.json_parsing import Document, parse
from failuremap.corpus.loader import readable
from failuremap.corpus.pieces import Piece
from failuremap.errors import FAILED, InputError
from failuremap.gating.changes import Base, Changes, Scope, reread
from failuremap.gating.record_difference import Difference, Section, difference, lines_of, outline
from failuremap.gating.record_lines import lines_in, reading
from failuremap.gating.snapshots import File, loose_files
from failuremap.record.record import Rejected
from failuremap.verifying.rows import Revision
from failuremap.writing.notices import say, terminal_on, warn, warn_of

if TYPE_CHECKING:
    from failuremap.writing.terminal import Terminal


Found = Iterator[Difference | Rejected]


def between(old: str, new: str) -> Found:
    """The differences between two files or folders.

    Two files of one record each are compared whatever the ids.
    """
    before, now = loose_files(old), loose_files(new)
    if not (before or now):
        raise InputError(f"no records in {old} or {new}")
    with closing(Changes(before, now)) as changes:
        comparison = changes.comparison
        unreadable = (entry for entry in comparison.only_before if entry.fingerprint is None)
        yield from (item for _, piece in reread(unreadable) if isinstance(item := parse(piece), Rejected))
        if len(changes.gone) == len(changes.changed) == 1 and _is_one(before, old) and _is_one(now, new):
            changes.earlier[changes.changed[0].id or ""] = [changes.gone.pop()]
        yield from _differences(changes)


def since(base: str, scope: Scope) -> Found:
    with closing(Base(base, scope)) as revision:
        changes = Changes(*revision.both_sides())
    with closing(changes):
        yield from _differences(changes)


def _is_one(files: Sequence[File], path: str) -> bool:
    return [file.path for file in files] == [path] and sum(1 for _ in files[0].pieces()) == 1


def _differences(changes: Changes) -> Found:
    for entry, piece in reread(changes.changed):
        if isinstance(document := parse(piece), Document):
            sections = difference(changes.as_it_was(entry.id), readable(document))
            yield Difference(entry.id, entry.origin, changes.kind(entry), sections)
        else:
            yield document
    for entry in changes.gone:
        old = changes.as_it_was(entry.id)
        yield Difference(entry.id, entry.origin, Revision.REMOVED, outline(old, "-") if old else ())


def print_as_text(path: str) -> None:
    for section in _as_text(path):
        for line in lines_of([section]):
            say(line)


def _as_text(path: str) -> Iterator[Section]:
    """A file's records as readable sections, for git's textconv.

    Git stops if that fails, so whatever cannot be parsed is given as it is.
    """
    for piece in read_pieces([path]):
        if isinstance(document := parse(piece), Document):
            name = f"{document.id}: " if document.id else ""
            parts = reading(readable(document))
            yield from (Section(name + title, tuple(lines)) for title, lines in parts.items())
        else:
            text = piece.raw.decode("utf-8", "backslashreplace") if isinstance(piece, Piece) else ""
            yield Section(
                f"{document.findings[0].code}: {document.findings[0].message}", tuple(lines_in(text))
            )


def print_differences(found: Found) -> int:
    """Print the differences, name the entries that cannot be read, and return the exit status."""
    terminal, status, shown = terminal_on(sys.stdout), 0, 0
    for item in found:
        if isinstance(item, Rejected):
            warn_of(item)
            status = FAILED
        else:
            print_difference(terminal, item)
            shown += 1
    if not (shown or status):
        warn("no record differs")
    return status


def print_difference(terminal: Terminal, difference: Difference) -> None:
    from failuremap.verifying.reports.text_report import print_diff_lines  # --textconv needs no rich

    name = (f"{difference.id}  " if difference.id else "", "bold")
    terminal.whole((f"{difference.change:9}", "bold cyan"), name, str(difference.origin))
    print_diff_lines(terminal, lines_of(difference.sections))
    terminal.line()
