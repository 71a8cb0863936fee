"""The line with which a stage includes a shared file. Python runs the file, and `pack` pastes it in."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from failuremap.record.record import DEFAULT_TARGETS, KNOWN_STAGES
from failuremap.syntax.parsing import tree_or_none
from failuremap.syntax.statement_splitting import line_span, source_lines
from failuremap.syntax.statements import is_a_future

_BOM = "\ufeff"
INCLUDE_LINE = 'import pathlib; exec(pathlib.Path(__file__).with_name("{}").read_bytes())\n'
# A formatter may break the line in two, and change its quotes.
_INCLUDE = re.compile(
    r"^(?P<bom>\ufeff?)import pathlib(?:; *|(?:\r?\n)+)exec\(pathlib\.Path\(__file__\)\.with_name\("
    r"""["'](?P<name>[\w-]+\.py)["']\)\.read_bytes\(\)\)[ \t]*(?:#.*)?(?:\r?\n|\Z)""",
    re.MULTILINE,
)
_SHARED_FILES = ("shared.py", "checks.py")


class Line(NamedTuple):
    """A line of a script, with the shared file that it came from, if any, and its number there."""

    file: str | None
    number: int
    text: str


def with_includes(source: str, read: Callable[[str], str | None]) -> str:
    return "".join(line.text for line in lines_of(source, read))


def lines_of(source: str, read: Callable[[str], str | None]) -> list[Line]:
    """The script's lines with shared files pasted in, each with its file and line number."""
    return _with_futures_first(
        [
            Line(file, number, line)
            for file, first, text in _parts_of(source, read)
            for number, line in enumerate(re.findall(r".*\n|.+", text), first)
        ]
    )


def _parts_of(source: str, read: Callable[[str], str | None]) -> Iterator[tuple[str | None, int, str]]:
    """Yield each stretch of text as (its shared file or None, its first line number there, the text).

    A line that names a stage, or no file at all, is left as it is.
    """
    start = 0
    for match in _INCLUDE.finditer(source):
        text = None if match["name"].removesuffix(".py") in KNOWN_STAGES else read(match["name"])
        if text is not None:
            yield None, source.count("\n", 0, start) + 1, source[start : match.start()]
            yield match["name"], 1, match["bom"] + text + ("" if text.endswith("\n") else "\n")
            start = match.end()
    yield None, source.count("\n", 0, start) + 1, source[start:]


def _with_futures_first(lines: Sequence[Line]) -> list[Line]:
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
    module = tree_or_none(source.removeprefix(_BOM))
    return module.body if module else []


def factored(scripts: Mapping[str, str]) -> dict[str, str]:
    """The scripts, with their common start moved to `shared.py` and their common end to `checks.py`."""
    parts = {name: _around_solve(source) for name, source in scripts.items()}
    shared = {}
    for position, file in zip((0, 2), _SHARED_FILES, strict=True):
        texts = {part[position] for part in parts.values()}
        if len(texts) == 1 and (text := texts.pop()).endswith("\n") and text.strip():
            # Reading a shared file drops its byte-order mark, so the stages keep that.
            shared[file] = text.removeprefix("\ufeff")
            for part in parts.values():
                part[position] = text.removesuffix(shared[file]) + INCLUDE_LINE.format(file)
    stages = {name: "".join(part) for name, part in parts.items()}
    is_lossless = all(with_includes(stages[name], shared.get) == scripts[name] for name in scripts)
    return stages | shared if is_lossless else dict(scripts)


def _around_solve(source: str) -> list[str]:
    """Split a source into the text before `solve`, `solve` with its blank lines, and the text after."""
    module, lines = tree_or_none(source.removeprefix(_BOM)), source_lines(source)
    for node in module.body if module else ():
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name in DEFAULT_TARGETS:
            start, end = line_span(node).start, line_span(node).stop
            while start and not lines[start - 1].strip():
                start -= 1
            while end < len(lines) and not lines[end].strip():
                end += 1
            return ["".join(part) for part in (lines[:start], lines[start:end], lines[end:])]
    return ["", source, ""]
