"""A function as the program of a stage, and what the checks need beside it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Set
from dataclasses import dataclass

from failuremap.model.calls import Definitions
from failuremap.model.errors import RefusedError
from failuremap.rules.bundling.bundle import Bundle, Symbol
from failuremap.rules.bundling.modules import Files, Module
from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.grading.statements import bound_by, parsed, statements

# The lines of checks use these, and the grader takes `N` for the number of a variant.
_OF_CHECKS = frozenset([ENTRY_POINT, "N", "bytearray", "complex", "iter", "range", "Exception"])


@dataclass(frozen=True, slots=True)
class Program:
    """`text` defines `solve`. `for_checks` goes after it, and `paths` are the files that `text` is from."""

    text: str
    for_checks: str
    paths: tuple[str, ...]
    parameters: str
    docstring: str
    module_docstring: str
    classes: tuple[str, ...]  # that the calls use


def reserved_by(*sources: str) -> set[str]:
    """The globals that these sources set or read, which other code in the same script must leave alone."""
    items = (item for source in sources for item in statements(parsed(source)))
    return {name for item in items for name in item.binds | item.reads} | _OF_CHECKS


def bound_otherwise(*sources: str) -> set[str]:
    """The globals that these sources bind, other than by a plain `import name`."""
    items = (item for source in sources for item in statements(parsed(source)))
    is_plain = re.compile(r"import [\w.]+").fullmatch
    return bound_by(item for item in items if not (item.is_import and is_plain(ast.unparse(item.node))))


def program_of(files: Files, path: str, function: str, definitions: Definitions, taken: Set[str]) -> Program:
    bundle = Bundle(files, taken)
    module = bundle.module(path)
    home, name = bundle.add(module, function, called=ENTRY_POINT)
    if not isinstance(home, Module):
        raise RefusedError(f"{module.title} only imports {function}, from the standard library")
    own, paths = bundle.pieces, tuple(item.path for item in bundle.modules)
    added = _add_definitions(bundle, module, definitions)
    node = next((p.node for p in reversed(home.setters[name]) if isinstance(p.node, ast.FunctionDef)), None)
    return Program(
        bundle.text(own),
        bundle.text(bundle.pieces - own),
        paths,
        ast.unparse(node.args) if node else "",
        (node and ast.get_docstring(node)) or "",
        _first_text(home.tree.body),
        tuple(name for name in added if name.lstrip("_")[:1].isupper()),
    )


def _add_definitions(bundle: Bundle, entry: Module, definitions: Definitions) -> list[str]:
    """Add the classes and functions that the calls use, and return their names.

    One that the function's own modules define is taken from there, so that each stage has its own version.
    """
    captured = bundle.module("/the definitions in the file of calls", definitions.source or "\n")
    modules = {module.short_name: module for module in reversed(bundle.modules)} | {"": entry}
    for name, (short_name, own) in definitions.origins.items():
        if short_name in modules and own in modules[short_name].setters:
            bundle.redirects[Symbol(captured, name)] = Symbol(modules[short_name], own)
    names = sorted({expression.partition(".")[0] for expression in definitions.expressions.values()})
    for name in names:
        bundle.add(captured, name, called=name)
    return names


def _first_text(body: Iterable[ast.stmt]) -> str:
    """A module's docstring, or a text that stands alone further down, as some put it after the code."""
    nodes = (node for node in body if isinstance(node, ast.Expr))
    return next(filter(None, (ast.get_docstring(ast.Module([node], [])) for node in nodes)), "")
