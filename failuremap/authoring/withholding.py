"""The open form of a record: without its repair, and without whatever else would give that away."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from copy import copy
from typing import Any

from failuremap.record.record import DEFAULT_TARGETS, ORACLE_FIELD, STAGE_SECTIONS, as_oracle, targets_of
from failuremap.syntax.dependence import needed
from failuremap.syntax.parsing import parsed
from failuremap.syntax.scopes import DEFINITIONS, bound_name
from failuremap.syntax.statement_splitting import exact_text
from failuremap.syntax.statements import Statement, bound_by, is_a_future, statements

MESSAGE_FIELD = "commit_message"
_QUOTATION = 5  # words and marks in a row
_FUNCTION = re.compile(r"[\w.]+: ")
_ABOUT_THE_REPAIR = ("repair", "harness", MESSAGE_FIELD)
_LEADING_TO_THE_REPAIR = ("commit", "broken_commit")  # the fix is often the next commit after the bug's
_NOTE = "The repair and its recorded checks are withheld."
_PUBLIC = frozenset(["valid", "inputs", "observe"])
_REACHING_ANY_NAME = frozenset(["globals", "eval", "exec"])
_ONLY_NAMING = (ast.Assign, ast.AnnAssign, ast.Import, ast.ImportFrom, ast.Assert)


class InseparableError(Exception):
    """The oracle's other functions cannot be published without its `solve`. The message says why."""


def open_form(record: Mapping[str, Any], member_only: Any) -> dict[str, Any]:
    """The open form of a record that verifies, with a `member_only` that says what is withheld.

    Raises `InseparableError` if its oracle cannot do without its `solve`.
    """
    stages, (fields, kept) = _repairs(record), _parted(record)
    said = member_only if isinstance(member_only, dict) else {}
    for section in STAGE_SECTIONS:
        kept[section] = {name: stage for name, stage in record[section].items() if name not in stages}
    withheld = {
        "stages": stages,
        "fields": [*(f"{section}.{name}" for name in stages for section in STAGE_SECTIONS), *fields],
    }
    lists = {key: list(dict.fromkeys([*_texts(said.get(key)), *names])) for key, names in withheld.items()}
    return kept | {"member_only": lists | {"note": _NOTE} | said | lists}


def giveaways(data: Mapping[str, Any]) -> list[str]:
    """The parts of a draft that its open form would lack. Raises `InseparableError` as `open_form` does."""
    return [*(["fixed"] if "fixed" in data["implementations"] else []), *_parted(data)[0]]


def _repairs(record: Mapping[str, Any]) -> list[str]:
    """`fixed`, and any further stage that passes, which is a repair too."""
    recordings = record["verification"].items()
    passing = (name for name, item in recordings if isinstance(item, dict) and item.get("passed") is True)
    return list(dict.fromkeys(["fixed", *passing]))


def _parted(data: Mapping[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The names of what is withheld apart from stages, and the data without that."""
    kept = {key: value for key, value in data.items() if key not in _ABOUT_THE_REPAIR}
    withheld = [key for key in _ABOUT_THE_REPAIR if key in data]
    kept |= (reworded := without_the_message(data))
    withheld += reworded
    if isinstance(provenance := data.get("provenance"), dict):
        kept["provenance"] = {key: provenance[key] for key in provenance if key not in _LEADING_TO_THE_REPAIR}
        withheld += (f"provenance.{key}" for key in _LEADING_TO_THE_REPAIR if key in provenance)
    if (oracle := as_oracle(data.get(ORACLE_FIELD))) and (
        rest := without_solve(oracle, targets_of(data))
    ) != oracle:
        kept[ORACLE_FIELD] = rest
        withheld.append(f"{ORACLE_FIELD}.solve")
        if not rest:
            del kept[ORACLE_FIELD]
    return withheld, kept


def _texts(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def without_solve(oracle: str, targets: Sequence[str] = DEFAULT_TARGETS) -> str:
    """What `valid`, `inputs` and `observe` need, as it was written; or the whole, if there is no `solve`.

    Comments between statements go too, since they may be about the reference.
    """
    source = oracle.removeprefix("\ufeff")
    try:
        module = parsed(source)
    except SyntaxError as error:
        raise InseparableError(f"line {error.lineno or 1} cannot be parsed: {error.msg}") from None
    items = statements(module)
    if bound_by(items).isdisjoint(targets):
        return oracle
    if not (kept := needed(_PUBLIC, items)):
        return ""
    private = {
        item
        for item in needed(set(targets), items) - kept
        if item.is_definition or item.binds.intersection(targets)
    }
    for item in items:
        if item not in kept and _may_fill_in(item, kept, private, items):
            kept |= {item} | needed(item.reads, items)
    _refuse_if_it_tells(items, kept, targets)
    names = _PUBLIC | _read_by(kept)
    written = (item.node for item in items if item in kept or _is_for_all(item.node))
    return "\n\n".join(_text(node, source, module, names) for node in written) + "\n"


def _may_fill_in(
    item: Statement, kept: Set[Statement], private: Set[Statement], items: Sequence[Statement]
) -> bool:
    """Whether running it may change kept data that it does not set, as `fill(TABLE)` or a decorator may.

    What runs the reference's code is taken for a test of that, unless it is seen to make such a change.
    """
    if isinstance(item.node, _ONLY_NAMING) or "__name__" in item.reads:
        return False
    names = item.reads
    if isinstance(item.node, DEFINITIONS):
        parts = (part for decorator in item.node.decorator_list for part in ast.walk(decorator))
        names = frozenset(part.id for part in parts if isinstance(part, ast.Name))
    reached = needed(names, items)
    if any(other.changes_when_called & _read_by(kept) for other in reached if other.is_definition):
        return True
    return reached.isdisjoint(private) and any(map(_may_change, reached & kept))


def _may_change(item: Statement) -> bool:
    is_a_constant = isinstance(getattr(item.node, "value", None), ast.Constant)
    return not (item.is_import or item.is_definition or is_a_constant)


def _refuse_if_it_tells(items: Sequence[Statement], kept: Set[Statement], targets: Sequence[str]) -> None:
    helpers = bound_by(item for item in kept if not item.is_import)
    for item in items:
        line = item.node.lineno
        if item in kept and item.reads.intersection(targets):
            raise InseparableError(f"the code at line {line} uses the oracle's own solve")
        if item in kept and (reaching := item.reads & _REACHING_ANY_NAME):
            raise InseparableError(f"the code at line {line} could reach solve through {min(reaching)}()")
    for item in (item for item in items if item.binds.intersection(targets)):
        if item in kept:
            raise InseparableError(f"line {item.node.lineno} defines solve along with what the rest needs")
        if (name := _delegate_of(item.node)) in helpers:
            raise InseparableError(f"solve, at line {item.node.lineno}, is only {name}, which the rest needs")


def _delegate_of(node: ast.stmt) -> str | None:
    """The function that does all the work, in `solve = f` or `def solve(x): return f(x)`."""
    match node:
        case ast.Assign(value=ast.Name(name)):
            return name
        case ast.FunctionDef(body=[*before, ast.Return(ast.Call(ast.Name(name), arguments))]):
            only_passes_on = all(isinstance(argument, ast.Name | ast.Starred) for argument in arguments)
            if only_passes_on and all(isinstance(line, ast.Expr | ast.Assert) for line in before):
                return name
    return None


def _read_by(items: Iterable[Statement]) -> frozenset[str]:
    return frozenset(name for item in items for name in item.reads)


def _is_for_all(node: ast.stmt) -> bool:
    return is_a_future(node) or (isinstance(node, ast.ImportFrom) and node.names[0].name == "*")


def _text(node: ast.stmt, source: str, module: ast.Module, names: Set[str]) -> str:
    """A statement's own text, which no version of Python changes. An import keeps only what is used."""
    if isinstance(node, ast.Import | ast.ImportFrom) and not _is_for_all(node):
        used = copy(node)
        used.names = [alias for alias in node.names if bound_name(alias) in names]
        return ast.unparse(used)
    if node not in module.body:  # a part of `a, b = 1, 2`
        return ast.unparse(node)
    return exact_text(node, source)


def without_the_message(data: Mapping[str, Any]) -> dict[str, str]:
    """New words for a record's title and root cause, where those still quote the message of the fix."""
    title, cause = (
        text if isinstance(text := data.get(name), str) else "" for name in ("title", "root_cause")
    )
    function = match[0] if (match := _FUNCTION.match(title)) else ""
    message, provenance = data.get(MESSAGE_FIELD), data.get("provenance")
    if not isinstance(message, str):
        # A case from two commits that does not say what their message was may still be as it was drafted.
        is_from_commits = isinstance(provenance, dict) and {"commit", "broken_commit"} <= provenance.keys()
        message = f"{title.removeprefix(function) if function else ''}\n{cause}" if is_from_commits else ""
    stand_ins = {
        "title": (title, f"{function}a bug whose repair is withheld" if function else "A withheld repair"),
        "root_cause": (cause, "The cause is withheld with the repair."),
    }
    return {name: new for name, (old, new) in stand_ins.items() if old != new and _quotes(old, message)}


def _quotes(text: str, message: str) -> bool:
    """Whether the text has a few words in a row of the message's subject or body, or all of a short one."""
    words = _words(text)
    for part in filter(None, map(_words, message.split("\n", 1))):
        length = min(_QUOTATION, len(part))
        if _runs(words, length) & _runs(part, length):
            return True
    return False


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+|[^\w\s.,]", text.casefold()))


def _runs(words: tuple[str, ...], length: int) -> set[tuple[str, ...]]:
    return {words[start : start + length] for start in range(len(words) - length + 1)}
