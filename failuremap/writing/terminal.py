"""The console and the table that all text output shares."""

from __future__ import annotations

import os
from typing import Any, TextIO, cast

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from failuremap.writing.escaping import inert, no_commands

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

    def whole(self, *parts: str | tuple[str, str], indent: int = 0) -> None:
        """Print one line without wrapping it, so that a path or a digest in it can be copied."""
        self.print(Text(" " * indent) + styled(*parts), soft_wrap=True)

    def folded(self, text: Text, indent: int = 0) -> None:
        for line in text.wrap(self, max(self.width - indent, 8), overflow="fold"):
            line.rstrip()
            self.print(Text(" " * indent) + line, soft_wrap=True)

    def indented(self, renderable: RenderableType, indent: int) -> None:
        self.print(Padding(renderable, (0, 0, 0, indent), expand=False))


def styled(*parts: str | tuple[str, str]) -> Text:
    """Join the parts into rich text, escaped by `inert`. Each is a string, or a (string, style) pair."""
    return Text.assemble(
        *(inert(part) if isinstance(part, str) else (inert(part[0]), part[1]) for part in parts)
    )


def table(*headings: str) -> Table:
    """An empty table that wraps long values and never cuts them, as they may differ only at the end."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        result.add_column(heading, overflow="fold")
    return result
