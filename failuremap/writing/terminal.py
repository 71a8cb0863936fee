"""The console that all text for a person is printed through. It escapes whatever it is given."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Sequence
from typing import Any, TextIO, cast

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from failuremap.writing.escaping import inert, no_commands

Part = str | tuple[str, str]  # text, or text and its style
_UNBOUNDED = 100_000


class _Guarded:
    """A stream that escapes CI runners' commands. This works because rich writes whole, wrapped lines."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(no_commands(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Terminal(Console):
    """A rich console with markup turned off, so that a record's text cannot style the output.

    When output is piped, lines are not wrapped, unless COLUMNS is set.
    """

    def __init__(self, stream: TextIO) -> None:
        self.is_bounded = stream.isatty() or "COLUMNS" in os.environ
        width = None if self.is_bounded else _UNBOUNDED
        guarded = cast(TextIO, _Guarded(stream))
        super().__init__(file=guarded, width=width, markup=False, highlight=False, emoji=False)

    def on_broken_pipe(self) -> None:
        """Raise the error. By default rich exits 1, which for fmap means that a record failed."""
        self.quiet = True
        raise BrokenPipeError

    def whole(self, *parts: Part, indent: int = 0) -> None:
        """Print one line without wrapping it, so that a path or a digest in it can be copied."""
        self.print(Text(" " * indent) + _styled(*parts), soft_wrap=True)

    def folded(self, *parts: Part, indent: int = 0) -> None:
        for line in _styled(*parts).wrap(self, max(self.width - indent, 8), overflow="fold"):
            line.rstrip()
            self.print(Text(" " * indent) + line, soft_wrap=True)

    def table(
        self,
        headings: Sequence[str],
        rows: Iterable[Sequence[Part | list[Part]]],
        *,
        indent: int = 0,
        unwrapped: Container[str] = (),
    ) -> None:
        """Print a table. Long values are wrapped and never cut, as they may differ only at the end."""
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for heading in headings:
            table.add_column(inert(heading), overflow="fold", no_wrap=heading in unwrapped)
        for row in rows:
            table.add_row(*(_styled(*cell) if isinstance(cell, list) else _styled(cell) for cell in row))
        self.print(Padding(table, (0, 0, 0, indent), expand=False))


def _styled(*parts: Part) -> Text:
    return Text.assemble(
        *(inert(part) if isinstance(part, str) else (inert(part[0]), part[1]) for part in parts)
    )
