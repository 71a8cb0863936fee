"""Extracts the program that is taken for right, from a stage or from an oracle, so that it can be mutated."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.merged_reply import merged_code_in
from failuremap.grading.script_parts import Parts
from failuremap.record.record import HARNESS_NAMES
from failuremap.syntax.dependence import Dependence, needed
from failuremap.syntax.parsing import parsed
from failuremap.syntax.sequence_diff import LineMatcher
from failuremap.syntax.statement_splitting import source_lines
from failuremap.syntax.statements import Statement, bound_by, is_a_future, statements

_OF_AN_ORACLE = frozenset(["valid", "inputs"])


class ReferenceKind(StrEnum):
    FIXED = "fixed"
    ORACLE = "oracle"
    SEARCH = "search"  # it passes the checks, but may be wrong


@dataclass(frozen=True, slots=True)
class SourceLine:
    line: int
    text: str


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
        return _text(_futures_first([*parsed(self.given).body, *parsed(own).body]))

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
        lines = source_lines(self.source)
        return tuple(
            SourceLine(number, "".join(lines[number - 1 : number]).strip()) for number in sorted(found)
        )


def of_a_stage(parts: Parts, name: str, helpers: str, source: str) -> Candidate:
    """The program of the stage `name`.

    A helper that differs between the stages is where the bug is, so it is mutated along with `solve`. So is
    whatever uses it or is built from it, since the `helpers` have only what `broken` made of that.
    """
    known = statements(parsed(helpers))
    repairs = {stage: statements(parsed(script.as_a_repair())) for stage, script in parts.stages.items()}
    repairs[name] = _with_what_fills_it(repairs[name], statements(parsed(source)), parts.broken.targets)
    differing = {stage: _unshared(items, known) for stage, items in repairs.items()}
    disputed = {word for new, _ in differing.values() for item in new for word in item.binds | item.changes}
    items, (new, old) = repairs[name], differing[name]
    used = {word for item in items for word in item.reads | item.binds}
    disputed |= used & {word for item in old for word in item.binds | item.changes}
    own = Dependence(items).bound_up_with(disputed, new)
    own |= {item for item in items if is_a_future(item.node)}
    # A helper of `broken` may hide a built-in that this stage uses.
    hidden = sorted(used & bound_by(old) & vars(builtins).keys() - bound_by(items))
    restored = [ast.ImportFrom("builtins", [ast.alias(word)], 0) for word in hidden]
    return Candidate(
        _text(_futures_first([*restored, *(item.node for item in items if item in own)])),
        _text(item.node for item in items if item not in own),
        source,
    )


def of_an_oracle(oracle: str, spec: RepairSpec) -> Candidate | None:
    """The oracle's `solve` as a program, or None if it has none. Raises `SyntaxError` for a bad oracle."""
    items = statements(parsed(oracle))
    if bound_by(items).isdisjoint(spec.targets):
        return None
    own = _text_needed_for(items, set(spec.targets), frozenset(), spec.targets)
    if spec.taken:  # like a reply, it may leave out what stays as in `broken`
        own = _text(parsed(merged_code_in([own], spec) or own).body)
    return Candidate(own, spec.helpers, oracle)


def observe_of(oracle: str, targets: Sequence[str]) -> str:
    """The source of the oracle's `observe` and of what it uses, or "". The reference is never included."""
    items = statements(parsed(oracle))
    if "observe" not in bound_by(items):
        return ""
    return _text_needed_for(items, {"observe"}, _OF_AN_ORACLE.union(targets), targets)


def callbacks_of(spec: RepairSpec) -> str:
    """The functions that only the checks define and that they pass around, with what those need, or ""."""
    items, of_the_checks = statements(parsed(spec.source)), HARNESS_NAMES.union(spec.targets)
    nodes = [node for item in items for node in ast.walk(item.node)]
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    passed = {node.id for node in nodes if isinstance(node, ast.Name) and node not in callees}
    never = frozenset(bound_by(statements(parsed(spec.helpers))) | of_the_checks)
    usable = [item for item in items if not item.is_import and not (item.reads | item.binds) & of_the_checks]
    functions = (item for item in usable if isinstance(item.node, ast.FunctionDef | ast.AsyncFunctionDef))
    return _text_needed_for(usable, passed & bound_by(functions) - never, never, spec.targets)


def _with_what_fills_it(
    repair: list[Statement], script: Sequence[Statement], targets: Sequence[str]
) -> list[Statement]:
    """The repair, and whatever alters its objects before the script's checks without naming them."""
    dependence, names = Dependence(script), bound_by(repair)
    early = takewhile(lambda item: item.is_definition or not item.reads & {*targets, "check"}, script)
    dumps = {ast.dump(item.node) for item in repair}
    kept = {item for item in script if ast.dump(item.node) in dumps}
    fillers = {
        item
        for item in early
        if item not in kept and item.changes <= names and dependence.altered_by(item) & names
        if dependence.is_for_its_effect(item, apart_from=HARNESS_NAMES.union(targets))
    }
    if not fillers:
        return repair
    used = dependence.reached_from(name for item in fillers for name in item.reads) - names
    return [item for item in script if item in kept | fillers or (item.binds | item.changes) & used]


def _unshared(
    items: Sequence[Statement], known: Sequence[Statement]
) -> tuple[list[Statement], list[Statement]]:
    """The statements of each that the other lacks, or has in another order."""
    ours, theirs = ([ast.dump(item.node) for item in side] for side in (items, known))
    edits = [edit for edit in LineMatcher(ours, theirs).get_opcodes() if edit[0] != "equal"]
    return (
        [item for _, start, end, _, _ in edits for item in items[start:end]],
        [item for _, _, _, start, end in edits for item in known[start:end]],
    )


def _text_needed_for(
    items: Sequence[Statement], wanted: set[str], never: frozenset[str], targets: Sequence[str]
) -> str:
    dependence = Dependence(items)
    sets = {item: item.binds | item.changes for item in items if not item.binds & never}
    for item in sets:
        if dependence.is_for_its_effect(item, apart_from=_OF_AN_ORACLE.union(targets)):
            sets[item] |= dependence.altered_by(item)
    found = needed(wanted, sets, sets.__getitem__)
    return _text(item.node for item in items if item.is_import or item in found)


def _futures_first(nodes: Iterable[ast.stmt]) -> list[ast.stmt]:
    return sorted(nodes, key=lambda node: not is_a_future(node))


def _text(nodes: Iterable[ast.stmt]) -> str:
    return "".join(f"{ast.unparse(node)}\n" for node in nodes)
