"""What changed in a record, for a person."""

from __future__ import annotations

from collections.abc import Iterable

from rich.text import Text

from failuremap.model.revision import Difference
from failuremap.output.diffs import lines_of
from failuremap.output.views.terminal import Terminal

_STYLES = {"  -": "red", "  +": "green", "  ~": "yellow", "  @": "dim", "   ": ""}


def print_difference(terminal: Terminal, difference: Difference) -> None:
    name = (f"{difference.id}  " if difference.id else "", "bold")
    terminal.whole((f"{difference.change:9}", "bold cyan"), name, str(difference.origin))
    print_diff_lines(terminal, lines_of(difference.sections))
    terminal.line()


def print_diff_lines(terminal: Terminal, lines: Iterable[str]) -> None:
    """Print the lines of a diff in colour. They must already be escaped, as `lines_of` does."""
    if texts := [Text(f"  {line}", _STYLES.get(line[:3], "bold")) for line in lines]:
        terminal.print(Text("\n").join(texts), soft_wrap=True)
