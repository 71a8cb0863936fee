"""What a program's top-level statements owe to one another, and so which of them must be run together.

Extracting the program that an audit mutates, from a stage or from an oracle.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import takewhile

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.script_parts import Parts
from failuremap.syntax.statements import Statement, bound_by, is_a_future, parsed, statements


class ReferenceKind(StrEnum):
    FIXED = "fixed"
    ORACLE = "oracle"
    SEARCH = "search"  # it passes the checks, but may be wrong


@dataclass(frozen=True, slots=True)
class SourceLine:
    line: int
    text: str


_STATEFUL_MODULES = re.compile(r"\b(?:decimal|random)\b")  # a setting of one bears on all its names
_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
_CONTAINERS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp


class Dependence:
    def __init__(self, items: Sequence[Statement]) -> None:
        self._items = items
        self._setters: dict[str, list[Statement]] = {}
        for item in items:
            for name in item.binds | item.changes:
                self._setters.setdefault(name, []).append(item)
        nodes = (node for item in items if item.is_definition for node in ast.walk(item.node))
        self._set_by_functions = {
            name for node in nodes if isinstance(node, ast.Global) for name in node.names
        }
        self._of_stateful_modules = bound_by(
            item for item in items if item.is_import and _STATEFUL_MODULES.search(ast.unparse(item.node))
        )

    def bound_up_with(self, names: Iterable[str], chosen: Iterable[Statement]) -> set[Statement]:
        """The chosen statements, and all that must run afresh beside them if the names get other values.

        The other statements owe these nothing, so they can all run first.
        """
        stale, found = set(names), set[Statement]()
        more = set(chosen)
        while True:
            found |= more
            stale.update(name for item in more for name in item.binds | self.altered_by(item))
            more = {item for item in self._items if (item.reads | item.binds) & stale} - found
            if not more:
                return found

    def altered_by(self, item: Statement) -> set[str]:
        """The names whose objects the statement may alter as it runs, as a decorator alters its registry.

        What a call does is not known, so every name counts that it can reach and that may hold state.
        """
        parts = list(_run_at_once(item.node))
        names = {part.id for part in parts if isinstance(part, ast.Name)} & item.reads
        if not (item.changes or any(map(_runs_other_code, parts))):
            return {name for name in names if len(self._setters.get(name, ())) > 1}
        reached = self.reached_from(names)
        is_a_setting = item.changes and reached & self._of_stateful_modules
        settings = self._of_stateful_modules if is_a_setting else set()
        return {name for name in reached if self._may_vary(name)} | item.changes | settings

    def is_for_its_effect(self, item: Statement, apart_from: Set[str]) -> bool:
        """Whether it may be there only to alter something, as `fill()` is, and uses none of these names."""
        is_such = item.is_definition or isinstance(item.node, ast.Expr | ast.For)
        return is_such and not (item.binds | self.reached_from(item.reads)) & apart_from

    def reached_from(self, names: Iterable[str]) -> set[str]:
        reached, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in reached:
                reached.add(name)
                pending += (read for item in self._setters.get(name, ()) for read in item.reads)
        return reached

    def _may_vary(self, name: str) -> bool:
        setters = self._setters.get(name, [])
        return len(setters) > 1 or name in self._set_by_functions or any(map(_may_hold_state, setters))


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that run when it does: all but the bodies of the functions that it defines."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, _FUNCTIONS) and isinstance(child, ast.stmt)):
            yield from _run_at_once(child)


def _runs_other_code(node: ast.AST) -> bool:
    is_a_subclass = isinstance(node, ast.ClassDef) and bool(node.bases or node.keywords)
    is_decorated = bool(getattr(node, "decorator_list", ()))
    return is_a_subclass or is_decorated or isinstance(node, ast.Call | ast.AugAssign)


def _may_hold_state(item: Statement) -> bool:
    node = item.node
    if isinstance(node, _FUNCTIONS) and node.decorator_list:
        return True
    parts = list(_run_at_once(node))
    if item.is_definition:  # a class is made again only if it must be, since its instances would differ
        return any(
            isinstance(part, _CONTAINERS) or getattr(part, "name", "") == "__init_subclass__"
            for part in parts
        )
    return not item.is_import and any(isinstance(part, _CONTAINERS | ast.Call) for part in parts)


_OF_THE_HARNESS = frozenset(["N", "check", "observations"])
_OF_AN_ORACLE = frozenset(["valid", "inputs"])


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
        lines = re.split(r"\r\n?|\n", self.source)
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
        if dependence.is_for_its_effect(item, apart_from=_OF_THE_HARNESS.union(targets))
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
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    return (
        [item for _, start, end, _, _ in edits for item in items[start:end]],
        [item for _, _, _, start, end in edits for item in known[start:end]],
    )


def of_an_oracle(oracle: str, spec: RepairSpec) -> Candidate | None:
    """The oracle's `solve` as a program, or None if it has none. Raises `SyntaxError` for a bad oracle."""
    items = statements(parsed(oracle))
    if bound_by(items).isdisjoint(spec.targets):
        return None
    return Candidate(_needed(items, set(spec.targets), frozenset(), spec.targets), spec.helpers, oracle)


def observe_of(oracle: str, targets: Sequence[str]) -> str:
    """The source of the oracle's `observe` and of what it uses, or "". The reference is never included."""
    items = statements(parsed(oracle))
    return (
        _needed(items, {"observe"}, _OF_AN_ORACLE.union(targets), targets)
        if "observe" in bound_by(items)
        else ""
    )


def callbacks_of(spec: RepairSpec) -> str:
    """The functions that only the checks define and that they pass around, with what those need, or ""."""
    items, of_the_checks = statements(parsed(spec.source)), _OF_THE_HARNESS.union(spec.targets)
    nodes = [node for item in items for node in ast.walk(item.node)]
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    passed = {node.id for node in nodes if isinstance(node, ast.Name) and node not in callees}
    never = frozenset(bound_by(statements(parsed(spec.helpers))) | of_the_checks)
    usable = [item for item in items if not item.is_import and not (item.reads | item.binds) & of_the_checks]
    functions = (item for item in usable if isinstance(item.node, ast.FunctionDef | ast.AsyncFunctionDef))
    return _needed(usable, passed & bound_by(functions) - never, never, spec.targets)


def _needed(
    items: Sequence[Statement], wanted: set[str], never: frozenset[str], targets: Sequence[str]
) -> str:
    dependence = Dependence(items)
    sets = {item: item.binds | item.changes for item in items if not item.binds & never}
    for item in sets:
        if dependence.is_for_its_effect(item, apart_from=_OF_AN_ORACLE.union(targets)):
            sets[item] |= dependence.altered_by(item)
    names, needed = set(wanted), {item for item in items if item.is_import}
    while more := {item for item in sets if sets[item] & names} - needed:
        needed |= more
        names |= {read for item in more for read in item.reads}
    return _text(item.node for item in items if item in needed)


def _futures_first(nodes: Iterable[ast.stmt]) -> list[ast.stmt]:
    return sorted(nodes, key=lambda node: not is_a_future(node))


def _text(nodes: Iterable[ast.stmt]) -> str:
    return "".join(f"{ast.unparse(node)}\n" for node in nodes)
