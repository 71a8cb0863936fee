"""One stage of a case page: its exit status, its source, its table of checks and its digest."""

from __future__ import annotations

import ast
import hashlib
import json
import re
import warnings
from dataclasses import dataclass
from typing import Any

from failuremap.corpus.cases.page_text import PageText
from failuremap.model.errors import RefusedError
from failuremap.model.values import allow_long_integers

STAGE_END = r"SHA-256 ?/ ?([0-9a-fA-F]{64})"
EXIT = r"(?:[123] / .*)?Exit (-?[0-9]{1,9})"
_TABLE_HEAD = r"(?i)Boundary fixture Actual Expected Outcome"
_BETWEEN_QUOTED_CELLS = re.compile(r"(?<!\s)\s+`|`\s+`?")  # for a page whose tabs have become spaces


@dataclass(frozen=True, slots=True)
class PageStage:
    implementation: dict[str, str]
    claims: dict[str, Any]
    rows: list[int]


def read_stage(page: PageText, span: range) -> PageStage:
    exit_line = page.require(EXIT, f"the exit status under line {span.start + 1}", span)
    table = page.require(_TABLE_HEAD, f"the table of checks above line {span.stop}", reversed(span))
    (digest,) = page.groups(STAGE_END, span[-1])
    rows = [line for line in range(table + 1, span[-1]) if page.plain[line]]
    observations = [_observation(page, line) for line in rows]
    claims = {
        "exit_code": int(page.groups(EXIT, exit_line)[0]),
        "passed": bool(observations) and all(item["passed"] for item in observations),
        "observations": observations,
    }
    source = _source("\n".join(page.lines[exit_line + 1 : table]), digest)
    return PageStage({"source": source, "sha256": digest}, claims, rows)


def _source(shown: str, digest: str) -> str:
    """The script as it was before the page showed it: the reading that matches the digest, if any does.

    A page drops the final line feed, and a browser may copy spaces as no-break spaces.
    """
    lines = shown.split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()] or [0]
    source = "\n".join(lines[filled[0] : filled[-1] + 1]) + "\n"
    candidates = (source, source.replace("\xa0", " "))
    return next(
        (text for text in candidates if hashlib.sha256(text.encode()).hexdigest() == digest.lower()), source
    )


def _observation(page: PageText, line: int) -> dict[str, Any]:
    row = page.lines[line].rstrip()  # a label may be empty
    cells = [
        cell.strip() for cell in (row.rsplit("\t", 3) if "\t" in row else _BETWEEN_QUOTED_CELLS.split(row))
    ]
    if len(cells) != 4 or cells[3] not in ("Passed", "Failed"):
        raise RefusedError(
            f"{page.place(line)}: expected a label, two values, and Passed or Failed, between tabs"
        )
    actual, expected = (_value(cell.strip("`"), page.place(line)) for cell in cells[1:3])
    return {"check": cells[0], "actual": actual, "expected": expected, "passed": cells[3] == "Passed"}


class _Floats(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(float(node.id)) if node.id in ("nan", "inf") else node


def _value(cell: str, place: str) -> Any:
    """Parse a cell's Python literal into the value that the script's `json.dumps` would have recorded."""
    allow_long_integers()
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(_Floats().visit(ast.parse(cell, mode="eval")))))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise RefusedError(f"{place}: {cell[:60]!r} is no Python literal of a JSON value") from None
