"""A script on a terminal, with its long tables of fixtures folded; and the difference between two."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from rich.text import Text

from failuremap.reading.case import diff_lines
from failuremap.syntax.parsing import tree_or_none
from failuremap.syntax.statement_splitting import line_span
from failuremap.writing.escaping import inert_lines
from failuremap.writing.terminal import Terminal

_LONG_TABLE = 12  # lines
_LONG_LINE = 400  # characters
_LINES_KEPT = 3
_LARGEST_PARSED = 1_000_000
# A literal that contains any of these is logic rather than a table of values, and is never folded.
_LOGIC = (ast.Lambda, ast.comprehension, ast.NamedExpr, ast.IfExp)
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


class Fold(NamedTuple):
    """How one table is folded: the lines that are `hidden`, and those that are `shortened` if long.

    Lines count from 0.
    """

    hidden: range
    shortened: range


def folds(source: str) -> list[Fold]:
    if len(source) > _LARGEST_PARSED or not (module := tree_or_none(source.removeprefix("\ufeff"))):
        return []
    found = []
    for lines in _tables(module):
        cut = lines.start + _LINES_KEPT if len(lines) > _LONG_TABLE else lines.stop
        found.append(Fold(range(cut, lines.stop), range(lines.start, cut)))
    return found


def is_long(line: str) -> bool:
    return len(line) > _LONG_LINE


def _tables(module: ast.Module) -> Iterator[range]:
    """The lines of each top-level container literal, and of each unbroken run of `check(...)` calls."""
    for is_check, group in groupby(module.body, _is_check):
        statements = list(group)
        if is_check:
            yield _lines(statements[0], statements[-1])
            continue
        for statement in statements:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and _is_table(statement.value):
                yield _lines(statement, statement)
            elif isinstance(statement, ast.For) and _is_table(statement.iter):
                yield _lines(statement.iter, statement.iter)


def _is_check(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("check"))):
            return True
    return False


def _is_table(value: ast.expr | None) -> bool:
    match value:
        case ast.Subscript(value=inner) | ast.Call(args=[inner]):  # `[...][N - 1]`, `json.loads("...")`
            return _is_table(inner)
        case ast.List() | ast.Tuple() | ast.Dict() | ast.Set() | ast.Constant():
            return not any(isinstance(node, _LOGIC) for node in ast.walk(value))
    return False


def _lines(first: ast.stmt | ast.expr, last: ast.stmt | ast.expr) -> range:
    return range(line_span(first).start, line_span(last).stop)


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
