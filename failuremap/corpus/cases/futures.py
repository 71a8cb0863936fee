"""Moving a shared file's `from __future__` imports to the top of the script that includes it."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from failuremap.model.syntax import is_a_future

_BOM = "\ufeff"


class Line(NamedTuple):
    """A line of a script, with the shared file that it came from, if any, and its number there."""

    file: str | None
    number: int
    text: str


def with_futures_first(lines: Sequence[Line]) -> list[Line]:
    """Move the `__future__` imports of shared files to the top, unless Python allows them where they are."""
    result = list(lines)
    body = _statements("".join(line.text for line in lines))
    head = 1 if body and ast.get_docstring(ast.Module(body, [])) is not None else 0
    while head < len(body) and is_a_future(body[head]):
        head += 1
    late = [node for node in body[head:] if is_a_future(node) and lines[node.lineno - 1].file]
    if not late:
        return result
    moved = [lines[node.lineno - 1]._replace(text=f"{ast.unparse(node)}\n") for node in late]
    for node in reversed(late):
        first, last = result[node.lineno - 1], result[(node.end_lineno or 0) - 1]
        before = first.text.encode()[: node.col_offset].decode()
        after = re.sub(r"^\s*;\s*", "", last.text.encode()[node.end_col_offset :].decode())
        result[node.lineno - 1 : node.end_lineno] = [first._replace(text=before + after)]
    place = (body[head - 1].end_lineno or 0) if head else 0
    if not place and result[0].text.startswith(_BOM):
        result[0] = result[0]._replace(text=result[0].text.removeprefix(_BOM))
        moved[0] = moved[0]._replace(text=_BOM + moved[0].text)
    while not head and result[place].text.startswith("#"):  # such as a `#!` line
        place += 1
    return [*result[:place], *moved, *result[place:]]


def _statements(source: str) -> list[ast.stmt]:
    """The script's statements, or [] if it cannot be parsed or has no `__future__` import to move.

    Also [] if it has a lone carriage return, which would upset the count of lines.
    """
    if "__future__" not in source or re.search("\r(?!\n)", source):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source.removeprefix(_BOM)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
