"""Reads one source file as top-level statements that can each be taken alone."""

from __future__ import annotations

import ast
import builtins
import posixpath
import re
import sys
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from failuremap.errors import RefusedError
from failuremap.syntax.parsing import parsed
from failuremap.syntax.scopes import DEFINITIONS, Mention, Names, Role, bound_name
from failuremap.syntax.statement_splitting import line_span, source_lines
from failuremap.syntax.statements import changed_in, is_a_future

Import = ast.Import | ast.ImportFrom

_CATCHES_A_MISSING_MODULE = re.compile(r"\b(Import|ModuleNotFound)Error\b|Exception\b")
_FLAG = "TYPE_CHECKING"
_IS_THE_SCRIPT = ("__name__ == '__main__'", "'__main__' == __name__")


class Files(Protocol):
    """Source files by absolute paths with forward slashes. `roots` may be on the import path."""

    @property
    def roots(self) -> tuple[str, ...]: ...

    def read(self, path: str) -> str | None: ...

    def is_folder(self, path: str) -> bool: ...

    def name_of(self, path: str) -> str:
        """The file's name as messages show it."""


@dataclass(frozen=True, slots=True)
class Imported:
    """One of the project's own modules, by its path without `.py`; or a name in that module."""

    stem: str
    name: str | None = None


@dataclass(eq=False)
class ModulePiece:
    """A top-level statement. The positions in `node` are those of `text`, which starts on `line` of its file.

    `own` has its imports of the project's code, and `foreign` those of third-party packages. Neither has
    those in the parts that are `never_run`.
    """

    text: str
    line: int
    node: ast.stmt
    never_run: set[ast.AST]
    own: dict[ast.alias, Imported] = field(default_factory=dict)
    foreign: dict[ast.alias, str] = field(default_factory=dict)

    @cached_property
    def mentions(self) -> list[Mention]:
        """Where it mentions a global, once its imports of the project's code are gone."""
        return [item for item in Names(self.node, ignored=self.own).mentions if item.is_global]

    @cached_property
    def binds(self) -> set[str]:
        return {item.name for item in _bindings(self.mentions) if item.node not in self.never_run}

    @cached_property
    def changes(self) -> set[str]:
        """The globals that it alters or binds again: as it runs, or, for a function, when called."""
        written = {item.name for item in self.mentions if isinstance(item.node, ast.Global)}
        return written | {item.name for item in self.mentions}.intersection(changed_in(self.node))

    @cached_property
    def attributes(self) -> dict[ast.AST, ast.Attribute]:
        """For each `a.b` in it, the node of `a.b` by that of `a`."""
        return {node.value: node for node in ast.walk(self.node) if isinstance(node, ast.Attribute)}

    def never_runs(self, mention: Mention) -> bool:
        return mention.place.is_never_run or mention.node in self.never_run

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, DEFINITIONS)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, Import)


class Module:
    def __init__(self, path: str, source: str, files: Files) -> None:
        self.path, self.source, self._files = path, source, files
        self.title = files.name_of(path)
        try:
            self.tree = parsed(source)
        except SyntaxError as error:
            raise RefusedError(f"{self.title}:{error.lineno or 1}: cannot be parsed: {error.msg}") from None
        self._branches = _Branches(self.tree)
        self.pieces = [self.piece(text, line) for text, line in self._texts(self.tree.body)]
        self.imports: dict[str, Imported] = {}
        self.setters: dict[str, list[ModulePiece]] = {}
        for piece in self.pieces:
            for item in _bindings(Names(piece.node).mentions) if piece.own else ():
                if isinstance(item.node, ast.alias) and item.node in piece.own:
                    self.imports.setdefault(item.name, piece.own[item.node])
            for name in piece.binds:
                self.setters.setdefault(name, []).append(piece)
        self.stars = [piece for piece in self.pieces if piece.is_import and piece.text.endswith("*")]

    @cached_property
    def has_lazy_annotations(self) -> bool:
        """One that names what only a type checker imports was written for Python 3.14, where all are lazy."""
        if any(is_a_future(node) and "annotations" in ast.unparse(node) for node in self.tree.body):
            return True
        bound = {item.name for item in _bindings(Names(self.tree).mentions)}
        unbound = bound.difference(self.setters, self.imports, dir(builtins))
        return any(
            item.name in unbound and item.place.is_in_an_annotation and not piece.never_runs(item)
            for piece in self.pieces
            for item in piece.mentions
        )

    @property
    def short_name(self) -> str:
        return posixpath.basename(self.path.removesuffix(".py").removesuffix("/__init__"))

    def piece(self, text: str, line: int) -> ModulePiece:
        statement = parsed(text).body[0]
        piece = ModulePiece(text, line, statement, self._branches.never_run_in(statement))
        for node, is_optional in _imports_in(statement, False, piece.never_run):
            for alias in node.names:
                dotted = alias.name if isinstance(node, ast.Import) else node.module or ""
                level = getattr(node, "level", 0)
                if not level and dotted.partition(".")[0] in sys.stdlib_module_names:
                    continue
                if (stem := self._stem(dotted, level)) is None:
                    piece.foreign |= {} if is_optional else {alias: "." * level + dotted}
                elif isinstance(node, ast.ImportFrom):
                    piece.own[alias] = Imported(stem, alias.name)
                else:
                    inner = "" if alias.asname else dotted.removeprefix(bound_name(alias)).replace(".", "/")
                    piece.own[alias] = Imported(stem.removesuffix(inner))
        return piece

    def _texts(self, nodes: list[ast.stmt]) -> Iterator[tuple[str, int]]:
        """The text and first line of each statement. An import of several names becomes one for each.

        Any other statement keeps its comments, unless it shares a line.
        """
        lines = source_lines(self.source)
        for node in nodes:
            span = line_span(node)
            first = span.start + 1
            if isinstance(node, ast.If) and (is_true := self._branches.on_import(node.test)) is not None:
                yield from self._texts(node.body if is_true else node.orelse)
            elif isinstance(node, Import):
                for alias in () if is_a_future(node) else node.names:
                    one = ast.Import([alias]) if isinstance(node, ast.Import) else _from(node, [alias])
                    yield ast.unparse(one), first
            else:
                is_alone = not node.col_offset and b";" not in lines[span][-1].encode()[node.end_col_offset :]
                yield "".join(lines[span]).removesuffix("\n") if is_alone else ast.unparse(node), first

    def _stem(self, dotted: str, level: int) -> str | None:
        here, steps = posixpath.dirname(self.path), list(filter(None, dotted.split(".")))
        roots = [posixpath.join(here, *[".."] * (level - 1))] if level else self._roots(here, steps[0])
        stems = [posixpath.normpath(posixpath.join(root, *steps)) for root in roots]
        if not level and stems[-1] == self.path.removesuffix(".py"):  # as `import redis` in `pkg/redis.py`
            stems.pop()
        regular = (stem for stem in stems if path_of(stem, self._files))
        return next(regular, None) or next(filter(self._files.is_folder, stems), None)

    def _roots(self, here: str, top: str) -> list[str]:
        """The folders in which an absolute import may start, the likeliest first."""
        above = [here]
        while (parent := posixpath.dirname(above[-1])) != above[-1]:
            above.append(parent)
        beside = next((item for item in above if self._files.read(f"{item}/__init__.py") is None), here)
        named = [posixpath.dirname(item) for item in above if posixpath.basename(item) == top]
        return [*([] if beside.endswith("-packages") else [beside]), *named, *self._files.roots, here]


def path_of(stem: str, files: Files) -> str | None:
    return next(
        (path for path in (f"{stem}/__init__.py", f"{stem}.py") if files.read(path) is not None), None
    )


class _Branches:
    """Tells the branches that are there only for a type checker, or for running the file as a script."""

    def __init__(self, tree: ast.Module) -> None:
        aliases = (node for node in ast.walk(tree) if isinstance(node, ast.alias) and node.name == _FLAG)
        self._flags = {_FLAG, *(alias.asname or _FLAG for alias in aliases)}

    def on_import(self, test: ast.expr) -> bool | None:
        """The value of a condition at the top level, or None if it cannot be told."""
        return False if ast.unparse(test) in _IS_THE_SCRIPT else self._value_of(test)

    def never_run_in(self, statement: ast.stmt) -> set[ast.AST]:
        """Every node of each branch that cannot be taken."""
        found: set[ast.AST] = set()
        for node in ast.walk(statement):
            if isinstance(node, ast.If) and (is_true := self._value_of(node.test)) is not None:
                found.update(*map(ast.walk, node.orelse if is_true else node.body))
        return found

    def _value_of(self, test: ast.expr) -> bool | None:
        match test:
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in self._flags:
                return False
            case ast.Constant(value=False):  # the guard of the days before `typing`
                return False
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return None if (value := self._value_of(operand)) is None else not value
            case ast.BoolOp(op=op, values=operands):
                values, decisive = set(map(self._value_of, operands)), isinstance(op, ast.Or)
                return decisive if decisive in values else None if None in values else not decisive
        return None


def _bindings(mentions: list[Mention]) -> Iterator[Mention]:
    """Those that make or remove a global as their statement runs."""
    return (item for item in mentions if item.is_at_the_top and item.role not in (Role.READS, Role.DECLARES))


def _from(node: ast.ImportFrom, names: list[ast.alias]) -> ast.ImportFrom:
    return ast.ImportFrom(node.module, names, node.level)


def _imports_in(
    node: ast.AST, is_optional: bool, never_run: Container[ast.AST]
) -> Iterator[tuple[Import, bool]]:
    """Each import within the node that can run, and whether the code catches its failure."""
    if isinstance(node, Import):
        yield node, is_optional
    handlers = node.handlers if isinstance(node, ast.Try) else []
    catches = any(not h.type or _CATCHES_A_MISSING_MODULE.search(ast.unparse(h.type)) for h in handlers)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr) and child not in never_run:
            yield from _imports_in(child, is_optional or (catches and child not in handlers), never_run)
