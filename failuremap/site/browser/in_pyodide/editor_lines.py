"""Tracebacks in the reader's own line numbers, even where their code was merged into other code."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import dropwhile, groupby

from failuremap.record.json_values import common_start
from failuremap.site.browser.in_pyodide.run_notes import SCRIPT, Place, Raised
from failuremap.syntax.statement_splitting import source_lines

_IN_A_PROJECT = re.compile(r".*/fmap-project-\w+/(?!_harness/)")
_CONTEXT = 30


class EditorLines:
    """`files` has the text that was run for the reader's `code`, by the end of each file's path."""

    def __init__(self, code: str, files: Mapping[str, str]) -> None:
        self._code, self._own = code, _stripped(code)
        self._files = {path: _stripped(text) for path, text in files.items()}

    def traceback(self, raised: Raised) -> str:
        """It starts where the reader's file does, and leaves out our own frames and the library's."""
        places = dropwhile(lambda place: not place.file.endswith(tuple(self._files)), raised.places)
        lines = []
        for text, repeats in groupby(filter(None, map(self._described, places))):
            lines += [text, "  (and so again and again)"][: 1 + (len(list(repeats)) > 1)]
        return "\n".join(filter(None, [*lines, raised.summary]))

    def _described(self, place: Place) -> str | None:
        function = place.function.replace(".<locals>", "")
        if number := self._number_of(place):
            return f"  Your repair, line {number}, in {function}\n    {self._own[number - 1]}"
        if project := _IN_A_PROJECT.match(place.file):
            return f"  {place.file[project.end() :]}, in {function}"
        is_given = place.file.endswith((SCRIPT, *self._files))
        return f"  The case's own code, in {function}" if is_given else None

    def _number_of(self, place: Place) -> int | None:
        """The reader's line with the same text. Of several, it is the one whose neighbours agree best."""
        run = next((lines for path, lines in self._files.items() if place.file.endswith(path)), [])
        if not 0 < place.line <= len(run):
            return None
        if run == self._own:
            return place.line
        name = next((part for part in reversed(place.function.split(".")) if part.isidentifier()), None)
        if name and not re.search(rf"\b(?:def|class)\s+{name}\b", self._code):
            return None
        at, own = place.line - 1, self._own

        def agreement(other: int) -> int:
            before = common_start(_nearest(run[:at][::-1]), _nearest(own[:other][::-1]))
            return before + common_start(_nearest(run[at:]), _nearest(own[other:]))

        best = max((other for other, line in enumerate(own) if line == run[at]), key=agreement, default=None)
        return None if best is None else best + 1


def _stripped(text: str) -> list[str]:
    return [line.strip() for line in source_lines(text)]


def _nearest(lines: Sequence[str]) -> list[str]:
    return list(filter(None, lines[:_CONTEXT]))
