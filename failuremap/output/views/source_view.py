"""A script, and the difference between two, on a terminal."""

from __future__ import annotations

from rich.text import Text

from failuremap.output.case_words import diff_lines
from failuremap.output.escaping import inert_lines
from failuremap.output.views.folding import folds, is_long
from failuremap.output.views.terminal import Terminal

_SHOWN_OF_A_LONG_LINE = 120
_LARGEST_HIGHLIGHTED = 200_000
_DIFF_STYLES = {"-": "red", "+": "green", "@": "dim"}


def print_source(terminal: Terminal, source: str, *, full: bool) -> None:
    lines = _highlighted(terminal, inert_lines(source))
    tables = [] if full else folds(source)
    hidden = {index: fold.hidden for fold in tables for index in fold.hidden}
    shortened = {index for fold in tables for index in fold.shortened}
    width = len(str(len(lines)))
    for index, line in enumerate(lines):
        if index not in hidden:
            if index in shortened and is_long(line.plain):
                note = _fold_note(f"{len(line) - _SHOWN_OF_A_LONG_LINE:,} characters")
                line = line[:_SHOWN_OF_A_LONG_LINE] + " " + note
            _print_line(terminal, Text(f"  {index + 1:{width}}  ", "dim"), line)
        elif index == hidden[index].start:
            _print_line(terminal, Text(" " * (width + 4)), _fold_note(f"{len(hidden[index])} lines"))


def print_diff(terminal: Terminal, before: str, after: str) -> None:
    lines = diff_lines(before, after)
    for line in lines:
        style = _DIFF_STYLES.get(line[0], "")
        gutter, text = ("", line) if line[0] == "@" else (line[0] + " ", line[1:])
        _print_line(terminal, Text("  " + gutter, style), Text(text, style))
    if not lines:
        terminal.whole("No line differs.", indent=2)


def _fold_note(amount: str) -> Text:
    return Text(f"... {amount} of fixtures folded; --full shows them", "dim italic")


def _highlighted(terminal: Terminal, lines: list[str]) -> list[Text]:
    code = "\n".join(lines)
    if terminal.color_system is None or len(code) > _LARGEST_HIGHLIGHTED:
        return [Text(line) for line in lines]
    from rich.syntax import Syntax

    # This theme takes the terminal's own palette, so it suits a light one and a dark one.
    text = Syntax("", "python", theme="ansi_dark").highlight(code)
    return list(text.split("\n", allow_blank=True))[: len(lines)]


def _print_line(terminal: Terminal, gutter: Text, line: Text) -> None:
    for part in line.wrap(terminal, max(terminal.width - len(gutter), 8), justify="default", overflow="fold"):
        whole = Text() + gutter + part
        whole.rstrip()
        terminal.print(whole, soft_wrap=True)
        gutter = Text("> ".rjust(len(gutter)), "dim")  # marks a wrapped line, so it does not look indented
