"""A page's lines, and finding its landmarks among them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from failuremap.model.errors import RefusedError

_LONGEST_LANDMARK = 500


class PageText:
    """A page's `lines`, counted from 0. In `plain`, each run of white space has become one space."""

    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self.lines = re.split(r"\r\n|\r|\n", text)
        self.plain = [" ".join(line.split()) for line in self.lines]

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, pattern: str, among: Iterable[int]) -> int | None:
        matches = re.compile(pattern).fullmatch
        return next(
            (n for n in among if len(self.plain[n]) < _LONGEST_LANDMARK and matches(self.plain[n])), None
        )

    def require(self, pattern: str, what: str, among: Iterable[int] | None = None) -> int:
        line = self.find(pattern, range(len(self)) if among is None else among)
        if line is None:
            is_markup = any(line.lower().startswith(("<!doctype", "<html")) for line in self.plain[:20])
            cause = "it is HTML; save the page as text, or copy it" if is_markup else f"it lacks {what}"
            raise RefusedError(f"{self._path} is not the text of a case page: {cause}")
        return line

    def groups(self, pattern: str, line: int) -> tuple[str, ...]:
        match = re.fullmatch(pattern, self.plain[line])
        return match.groups("") if match else ()

    def text(self, lines: range) -> str:
        return "\n".join(self.lines[line].strip() for line in lines).strip()

    def place(self, line: int) -> str:
        return f"{self._path}:{line + 1}"
