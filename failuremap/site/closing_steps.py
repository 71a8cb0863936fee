"""What the reader of a weak record can do about it: the commands, and an oracle to start from."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import NamedTuple

from failuremap.auditing.audits import Audit
from failuremap.grading.reference import ReferenceKind
from failuremap.record.record import ORACLE_FIELD, Record, as_oracle
from failuremap.site.browser.exercises import Exercise
from failuremap.site.shown_commands import Commands
from failuremap.syntax.parsing import tree_or_none

_VALID = """def valid({}):
    # Change this: give False for {} that the contract does not cover.
    return True
"""
_MEND = "# Mend this. It is the broken code, and must become a right repair."


class ClosingSteps(NamedTuple):
    """The oracle `lacks` these names. There is a `starter` only if the record has no oracle at all."""

    lacks: list[str]
    starter: str
    unpack: str
    fix: str
    pack: str


def closing_steps(record: Record, audit: Audit, exercise: Exercise, commands: Commands) -> ClosingSteps:
    is_searched = audit.reference is ReferenceKind.SEARCH
    lacks = [*([] if audit.has_valid else ["valid"]), *(record.targets if is_searched else [])]
    starter = ""
    if not as_oracle(record.get(ORACLE_FIELD)):
        starter = _valid(record, exercise) + (f"\n\n{_MEND}\n{exercise.broken}" if is_searched else "")
    if is_searched and record.get("member_only") is not None:
        commands = replace(commands, must_withhold=True)
    steps = "fmap unpack RECORD CASE", "fmap audit CASE --fix", "fmap pack CASE -o RECORD"
    return ClosingSteps(lacks, starter, *map(commands.whole, steps))


def _valid(record: Record, exercise: Exercise) -> str:
    """It takes the arguments of a lone function, and otherwise the name and arguments of each use."""
    module = tree_or_none(exercise.broken)
    for node in module.body if module else ():
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and (node.name,) == record.targets:
            return _VALID.format(ast.unparse(node.args), "arguments")
    return _VALID.format("name, /, *arguments, **keywords", "a use")
