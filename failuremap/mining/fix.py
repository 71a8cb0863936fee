"""What a commit changed in the package: the top-level names that are the targets, and the hunks."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from failuremap.mining.skips import Reason, SkippedError
from failuremap.projects.mends import Hunk, Mend, hunks_between
from failuremap.projects.varied_tests import Function, functions_in
from failuremap.syntax.parsing import parsed
from failuremap.syntax.statement_splitting import line_span
from failuremap.syntax.statements import Statement, statements


def tree_of(path: str, text: str | bytes) -> ast.Module:
    if isinstance(text, bytes):
        raise SkippedError(Reason.SYNTAX, f"{path} is not UTF-8")
    try:
        return parsed(text)
    except SyntaxError as error:
        raise SkippedError(Reason.SYNTAX, f"{path}:{error.lineno or 1}: {error.msg}") from None


def behaviour_of(node: ast.AST) -> str:
    """The same for two pieces of code that differ only in layout, docstrings and functions' annotations."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ""
    fields = (value for name, value in ast.iter_fields(node) if not _is_an_annotation(node, name))
    parts = (item for value in fields for item in (value if isinstance(value, list) else [value]))
    texts = (behaviour_of(part) if isinstance(part, ast.AST) else repr(part) for part in parts)
    return f"{type(node).__name__}({','.join(filter(None, texts))})"


def _is_an_annotation(node: ast.AST, field: str) -> bool:
    return field == "returns" or (field == "annotation" and isinstance(node, ast.arg))


def _by_text(tree: ast.Module, text: str) -> dict[tuple[str, int], ast.stmt]:
    lines = text.split("\n")
    return {("\n".join(lines[line_span(node)]), node.col_offset): node for node in tree.body}


def _by_name(nodes: list[ast.stmt]) -> defaultdict[str, list[str]]:
    found: defaultdict[str, list[str]] = defaultdict(list)
    for item in statements(ast.Module(nodes, [])):
        for name in item.binds | item.changes or {""}:
            origin = f"import from {getattr(item.node, 'module', '')}"
            found[name] += filter(None, [origin if item.is_import else behaviour_of(item.node)])
    return found


class FileChange:
    """One module, before the commit and after it."""

    def __init__(self, path: str, old: str | bytes, new: str | bytes) -> None:
        self.old_tree, self.new_tree = tree_of(path, old), tree_of(path, new)
        self.path, self.old, self.new = path, str(old), str(new)
        self.hunks = hunks_between(path, self.old, self.new)

    @cached_property
    def old_statements(self) -> list[Statement]:
        return statements(self.old_tree)

    @cached_property
    def changed_names(self) -> set[str]:
        """The top-level names whose statements differ in what they do, with those that come or go.

        A statement that sets no name counts as the empty one.
        """
        old, new = _by_text(self.old_tree, self.old), _by_text(self.new_tree, self.new)
        before, after = (
            _by_name([node for text, node in own.items() if text not in other])
            for own, other in ((old, new), (new, old))
        )
        return {name for name in {*before, *after} if before[name] != after[name]}

    @cached_property
    def new_spans(self) -> list[tuple[int, int]]:
        """Where the hunks' lines are in the new file."""
        spans, shift = [], 0
        for hunk in self.hunks:
            spans.append((hunk.start + shift, hunk.start + shift + len(hunk.lines)))
            shift += len(hunk.lines) - (hunk.end - hunk.start)
        return spans

    @cached_property
    def changed_functions(self) -> dict[str, Function]:
        """The functions and methods of the new file that do something else than before."""
        old = functions_in(self.old_tree)
        return {
            name: node
            for name, node in functions_in(self.new_tree).items()
            if name.partition(".")[0] in self.changed_names
            and (name not in old or behaviour_of(old[name]) != behaviour_of(node))
        }

    @property
    def defined_anew(self) -> set[str]:
        own = {name for item in statements(self.new_tree) if not item.is_import for name in item.binds}
        return own - {name for item in self.old_statements for name in item.binds}

    @property
    def targets(self) -> list[str]:
        """The old names that a repair must replace. If only imports changed, those that use them."""
        own = [item for item in self.old_statements if not item.is_import]
        named = [name for item in own for name in sorted(item.binds & self.changed_names)]
        named = [name for name in named if not re.fullmatch(r"__(all|version)__", name)]
        users = [name for item in own if item.reads & self.changed_names for name in sorted(item.binds)]
        return list(dict.fromkeys(named or users))

    def pieces(self, names: Collection[str]) -> Iterable[Mend]:
        """The old statements of these names, each as a mend that changes nothing."""
        for item in self.old_statements:
            if not item.is_import and not (item.binds | item.changes).isdisjoint(names):
                span = line_span(item.node)
                yield Mend(self.path, span.start + 1, span.stop, "")


@dataclass(frozen=True, slots=True)
class Fix:
    changes: Mapping[str, FileChange]

    @property
    def hunks(self) -> list[Hunk]:
        return [hunk for change in self.changes.values() for hunk in change.hunks]

    @property
    def new_words(self) -> set[str]:
        """The names that the fix coins, which no one could guess: of functions, classes and parameters."""
        known = {word for change in self.changes.values() for word in re.findall(r"\w+", change.old)}
        coined: set[str] = set()
        for change in self.changes.values():
            coined |= change.changed_names - {""}
            for name, function in change.changed_functions.items():
                coined |= {
                    *name.split("."),
                    *(a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg)),
                }
        imported = {
            name
            for change in self.changes.values()
            for item in statements(change.new_tree)
            if item.is_import
            for name in item.binds
        }
        return {word for word in coined - known - imported if not word.startswith("__")}

    def rank_of(self, entered: Iterable[tuple[str, int]]) -> int:
        """How near a test came: 3 to a changed function, 2 to a target, 1 to the file of a changed constant.

        `entered` has the file and first line of each function that it ran after the fix.
        """
        ranks = [0]
        for path, line in entered:
            if change := self.changes.get(path):
                places = [(3, change.changed_functions.values()), (2, _definitions(change))]
                ranks += [rank for rank, nodes in places if any(_has(node, line) for node in nodes)]
                ranks.append(int(len(_definitions(change)) < len(change.changed_names)))
        return max(ranks)


def _definitions(change: FileChange) -> list[ast.stmt]:
    return [node for node in change.new_tree.body if getattr(node, "name", None) in change.changed_names]


def _has(node: ast.stmt, line: int) -> bool:
    span = line_span(node)
    return bool(span.start < line <= span.stop)
