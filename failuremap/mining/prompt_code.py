"""The code that a prompt shows: the targets as `broken` has them, and the signatures of what they may use."""

from __future__ import annotations

import ast
import copy
from collections.abc import Collection, Iterator, Sequence

from failuremap.mining.fix import FileChange
from failuremap.mining.pruning import names_set_by, words_in
from failuremap.projects.mends import Files
from failuremap.projects.varied_tests import Function, functions_in
from failuremap.syntax.parsing import tree_or_none
from failuremap.syntax.statement_splitting import line_span

_LONGEST_CONSTANT = 600
_LONGEST_SIGNATURES = 8_000


def code_to_show(
    changes: Sequence[FileChange], targets: Collection[str], files: Files, room: int
) -> dict[str, str] | None:
    """For each file, its part of the prompt; or None if no form of it fits.

    Where a class is too long, methods that the fix leaves alone lose their bodies, the longest first.
    """
    methods = [
        node
        for change in changes
        for name, node in functions_in(change.old_tree).items()
        if "." in name and name.partition(".")[0] in targets
        if name not in change.changed_functions and node.name != "__init__"
    ]
    spare = sorted(methods, key=lambda node: line_span(node).start - line_span(node).stop)
    for count in range(len(spare) + 1):
        code = {change.path: _targets_in(change, targets, spare[:count]) for change in changes}
        imports = {change.path: _imports_of(change) for change in changes}
        left = room - sum(map(len, [*code.values(), *imports.values()]))
        if left >= (0 if count == len(spare) else _LONGEST_SIGNATURES // 4):
            share = min(left, _LONGEST_SIGNATURES) // len(changes) - 100
            parts = {
                change.path: [
                    imports[change.path],
                    _signatures(change, targets, files, share),
                    code[change.path],
                ]
                for change in changes
            }
            return {path: "\n\n\n".join(filter(None, texts)) + "\n" for path, texts in parts.items()}
    return None


def _imports_of(change: FileChange) -> str:
    return "\n".join(ast.unparse(item.node) for item in change.old_statements if item.is_import)


def _targets_in(change: FileChange, targets: Collection[str], bodiless: Sequence[Function]) -> str:
    lines: list[str | None] = list(change.old.split("\n"))
    for method in set(bodiless) & set(functions_in(change.old_tree).values()):
        first, last = line_span(method.body[0]).start, line_span(method).stop
        if first >= method.lineno:
            lines[first:last] = [f"{' ' * method.body[0].col_offset}...", *[None] * (last - first - 1)]
    pieces = (lines[piece.first - 1 : piece.last] for piece in dict.fromkeys(change.pieces(targets)))
    return "\n\n\n".join("\n".join(line for line in piece if line is not None) for piece in pieces)


def _signatures(change: FileChange, targets: Collection[str], files: Files, room: int) -> str:
    """What the targets use, from their own file and from the project's others, as far as there is room."""
    mine = [item.node for item in change.old_statements if not item.binds.isdisjoint(targets)]
    used = {word for node in mine for word in words_in(node)} - set(targets)
    imported = {word for item in change.old_statements if item.is_import for word in _import_words(item.node)}
    others = (
        (path, tree)
        for path, text in files.items()
        if path != change.path and isinstance(text, str)
        if path.removesuffix("/__init__.py").removesuffix(".py").rpartition("/")[2] in imported
        if (tree := tree_or_none(text))
    )
    kept = []
    for user in _users_of_constants(change, mine):
        if len(text := ast.unparse(user)) < room // 2:
            kept.append(text)
            room -= len(text) + 2
    for path, tree in [(change.path, change.old_tree), *others]:
        wanted = used if path == change.path else used & imported
        for text in _outlines(tree, wanted, used):
            text = text if path == change.path else f"# From {path}:\n{text}"
            if len(text) + 2 <= room:
                kept.append(text)
                room -= len(text) + 2
    return "\n\n".join(["# Defined already; `...` stands for what is left out:", *kept]) if kept else ""


def _users_of_constants(change: FileChange, targets: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """A table or a pattern says little without the code that reads it."""
    constants = {name for node in targets if not hasattr(node, "body") for name in names_set_by(node)}
    functions = functions_in(change.old_tree).values()
    mine = {part for node in targets for part in ast.walk(node)}
    return (node for node in functions if node not in mine and constants & words_in(node))


def _import_words(node: ast.stmt) -> set[str]:
    modules = (getattr(part, "module", None) or "" for part in ast.walk(node))
    return words_in(node) | {word for module in modules for word in module.split(".")}


def _outlines(tree: ast.Module, names: set[str], attributes: set[str]) -> Iterator[str]:
    for node in tree.body:
        if (
            not isinstance(node, ast.Import | ast.ImportFrom | ast.If | ast.Try)
            and names_set_by(node) & names
        ):
            text = ast.unparse(_outline(node, attributes))
            is_long = len(text) > _LONGEST_CONSTANT and not isinstance(node, Function | ast.ClassDef)
            yield f"{min(names_set_by(node))} = ..." if is_long else text


def _outline(node: ast.stmt, attributes: set[str]) -> ast.stmt:
    if not isinstance(node, Function | ast.ClassDef):
        return node
    summary = (ast.get_docstring(node) or "").partition("\n\n")[0][:300]
    members = [
        _outline(member, attributes)
        for member in (node.body if isinstance(node, ast.ClassDef) else ())
        if isinstance(member, ast.AnnAssign) or names_set_by(member) & (attributes | {"__init__"})
    ]
    outline = copy.copy(node)
    outline.body = [
        *([ast.Expr(ast.Constant(summary))] if summary else []),
        *(members or [ast.Expr(ast.Constant(...))]),
    ]
    return outline
