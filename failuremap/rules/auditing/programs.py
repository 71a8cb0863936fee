"""Extracting the program that an audit mutates, from a stage or from an oracle."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from failuremap.model.audit import SourceLine
from failuremap.model.syntax import is_a_future
from failuremap.rules.grading.parts import Parts
from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.grading.statements import Statement, bound_by, parsed, statements

_OF_AN_ORACLE = frozenset([ENTRY_POINT, "valid", "inputs"])


@dataclass(frozen=True, slots=True)
class Candidate:
    """A program to mutate.

    `own` is the code that gets mutated, `given` is the helpers that it needs, and `source` is the script or
    oracle that it was taken from.
    """

    own: str
    given: str
    source: str

    def whole(self, own: str) -> str:
        """A complete repair: the helpers, with the given code in place of the program's own part."""
        nodes = [*parsed(self.given).body, *parsed(own).body]
        return _text(sorted(nodes, key=lambda node: not is_a_future(node)))

    def lines_at(self, numbers: Sequence[int]) -> tuple[SourceLine, ...]:
        """Map line numbers of statements in `own` to the lines of the same statements in `source`."""
        originals = {ast.dump(node): node for node in parsed(self.source).body} if numbers else {}
        found = {
            before.lineno
            for node in parsed(self.own).body
            if (original := originals.get(ast.dump(node)))
            for now, before in zip(ast.walk(node), ast.walk(original), strict=True)
            if isinstance(now, ast.stmt) and isinstance(before, ast.stmt) and now.lineno in numbers
        }
        lines = re.split(r"\r\n?|\n", self.source)
        return tuple(
            SourceLine(number, "".join(lines[number - 1 : number]).strip()) for number in sorted(found)
        )


def of_a_stage(parts: Parts, name: str, helpers: str, source: str) -> Candidate:
    """The program of the stage `name`.

    A helper that differs between the stages is where the bug is, so it is mutated along with `solve`.
    """
    known = set(map(ast.dump, parsed(helpers).body))
    repairs = {stage: parsed(script.as_a_repair()).body for stage, script in parts.stages.items()}
    disputed = {_name_of(node) for nodes in repairs.values() for node in nodes if ast.dump(node) not in known}
    given = [
        node
        for node in repairs[name]
        if ast.dump(node) in known and _name_of(node) not in disputed - {None} and not is_a_future(node)
    ]
    return Candidate(_text(node for node in repairs[name] if node not in given), _text(given), source)


def of_an_oracle(oracle: str, helpers: str) -> Candidate | None:
    """The oracle's `solve` as a program, or None if it has none. Raises `SyntaxError` for a bad oracle."""
    items = statements(parsed(oracle))
    if ENTRY_POINT not in bound_by(items):
        return None
    return Candidate(_needed(items, ENTRY_POINT, frozenset()), helpers, oracle)


def observe_of(oracle: str) -> str:
    """The source of the oracle's `observe` and of what it uses, or "". The reference is never included."""
    items = statements(parsed(oracle))
    return _needed(items, "observe", _OF_AN_ORACLE) if "observe" in bound_by(items) else ""


def _needed(items: Sequence[Statement], name: str, never: frozenset[str]) -> str:
    names, needed = {name}, {item for item in items if item.is_import}
    while (
        more := {item for item in items if (item.binds | item.changes) & names and not item.binds & never}
        - needed
    ):
        needed |= more
        names |= {read for item in more for read in item.reads}
    return _text(item.node for item in items if item in needed)


def _name_of(node: ast.stmt) -> str | None:
    return ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else getattr(node, "name", None)


def _text(nodes: Iterable[ast.stmt]) -> str:
    return "".join(f"{ast.unparse(node)}\n" for node in nodes)
