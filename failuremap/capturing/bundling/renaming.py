"""Writes a statement with other names in it, and without its imports of the project's own code."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate

from failuremap.capturing.bundling.source_modules import Import, ModulePiece
from failuremap.syntax.parsing import parsed

Renaming = tuple[ast.AST, str, str]  # where a name is mentioned, that name, and the new one
_Edit = tuple[int, int, str]


def renamed(piece: ModulePiece, renamings: Iterable[Renaming]) -> str:
    """The statement's text with its names changed.

    Comments and layout are kept, unless editing the text would give other code than editing the tree.
    """
    changes = [
        (node, old, new) for node, old, new in renamings if old != new or isinstance(node, ast.Attribute)
    ]
    if not changes and not piece.own:
        return piece.text
    twins: dict[int, ast.AST] = {}
    tree = copy.deepcopy(piece.node, twins)
    stand_ins: dict[ast.AST, ast.AST] = {}
    for node, old, new in changes:
        _rename(twins[id(node)], old, new, stand_ins)
    imports = [node for node in ast.walk(piece.node) if isinstance(node, Import)]
    for node in imports:
        twin = twins[id(node)]
        assert isinstance(twin, Import)
        twin.names = [
            kept for alias, kept in zip(node.names, twin.names, strict=True) if alias not in piece.own
        ]
        if not twin.names:
            stand_ins[twin] = ast.Pass()
    wanted = ast.unparse(_Replacer(stand_ins).visit(tree))
    rewritten: dict[ast.stmt | ast.expr, str] = {
        node: ast.unparse(stand_ins.get(twins[id(node)], twins[id(node)]))
        for node in (*imports, *(node for node, _, _ in changes if not isinstance(node, ast.alias)))
        if isinstance(node, Import | ast.expr | ast.Global)
    }
    text = _edited(piece.text, rewritten, [change for change in changes if isinstance(change[0], ast.stmt)])
    with suppress(SyntaxError):
        if ast.unparse(parsed(text)) == wanted:
            return text
    return wanted


def _rename(node: ast.AST, old: str, new: str, stand_ins: dict[ast.AST, ast.AST]) -> None:
    if isinstance(node, ast.Name | ast.Attribute):
        stand_ins[node] = ast.Name(new, node.ctx)
    elif isinstance(node, ast.Global):
        node.names = [new if name == old else name for name in node.names]
    elif isinstance(node, ast.MatchMapping):
        node.rest = new
    else:
        setattr(node, "asname" if isinstance(node, ast.alias) else "name", new)


class _Replacer(ast.NodeTransformer):
    def __init__(self, stand_ins: dict[ast.AST, ast.AST]) -> None:
        self._stand_ins = stand_ins

    def visit(self, node: ast.AST) -> ast.AST:
        return self._stand_ins.get(node) or self.generic_visit(node)


def _edited(text: str, rewritten: dict[ast.stmt | ast.expr, str], definitions: list[Renaming]) -> str:
    content = text.encode()
    starts = [0, *accumulate(len(line) + 1 for line in content.split(b"\n"))]

    def span(node: ast.stmt | ast.expr) -> tuple[int, int]:
        end = starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return starts[node.lineno - 1] + node.col_offset, end

    edits: list[_Edit] = [(*span(node), new) for node, new in rewritten.items()]
    for node, old, new in definitions:
        assert isinstance(node, ast.stmt)
        head = re.compile(rb"(?:async\s+)?(?:def|class)\s+(%s)" % re.escape(old.encode()))
        if match := head.match(content, span(node)[0]):
            edits.append((*match.span(1), new))
    for start, end, new in sorted(edits, reverse=True):
        content = content[:start] + new.encode() + content[end:]
    return content.decode(errors="replace")
