"""Bundles a function as the program of a stage, and the classes and functions that its calls hold."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import count
from typing import Any

from failuremap.capturing.bundling.bundle import Bundle, Symbol
from failuremap.capturing.bundling.source_modules import Files, Module
from failuremap.capturing.captured_calls import Definitions
from failuremap.errors import RefusedError
from failuremap.record.record import DEFAULT_TARGETS
from failuremap.syntax.parsing import parsed
from failuremap.syntax.scopes import DEFINITIONS
from failuremap.syntax.statement_splitting import line_span
from failuremap.syntax.statements import bound_by, statements

# It has `file` and `name`. What a test defines inside itself also has `is_local`, `at` and `free`.
Reference = Mapping[str, Any]
# The lines of checks use these, and the grader takes `N` for the number of a variant.
_OF_CHECKS = frozenset([*DEFAULT_TARGETS, "N", "bytearray", "complex", "iter", "range", "Exception"])


@dataclass(frozen=True, slots=True)
class Program:
    """`text` defines the `target`: `solve`, or a method's class.

    `for_checks` goes after it, and `paths` are the files that `text` is from.
    """

    target: str
    text: str
    for_checks: str
    paths: tuple[str, ...]
    parameters: str
    docstring: str
    module_docstring: str
    classes: tuple[str, ...]  # that the calls use


def program_of(files: Files, path: str, function: str, definitions: Definitions, taken: Set[str]) -> Program:
    bundle = Bundle(files, taken)
    module = bundle.module(path)
    owner, _, method = function.partition(".")
    target = owner if method else DEFAULT_TARGETS[0]
    home, name = bundle.add(module, owner, called=target)
    if not isinstance(home, Module):
        raise RefusedError(f"{module.title} only imports {function}, from the standard library")
    own, paths = bundle.pieces, tuple(item.path for item in bundle.modules)
    added = _add_definitions(bundle, module, definitions)
    nodes = [piece.node for piece in reversed(home.setters[name])]
    node = next((item for item in nodes if isinstance(item, ast.FunctionDef)), None)
    kind = next((item for item in nodes if isinstance(item, ast.ClassDef)), None)
    if method and not kind:
        raise RefusedError(f"{module.title}: {owner} is no class, so it has no method {method}")
    documented = (
        [kind, *(item for item in kind.body if getattr(item, "name", "") == method)] if kind else [node]
    )
    docstrings = (ast.get_docstring(item) for item in documented if isinstance(item, DEFINITIONS))
    return Program(
        target,
        bundle.text(own),
        bundle.text(bundle.pieces - own),
        paths,
        ast.unparse(node.args) if node else "",
        "\n\n".join(filter(None, docstrings)),
        _first_text(home.tree.body),
        tuple(name for name in added if name.lstrip("_")[:1].isupper()),
    )


def source_of(reference: Reference, files: Files) -> str:
    """A class or a function with all that it uses. Raises `RefusedError` if it cannot stand alone."""
    bundle = Bundle(files, set())
    _add(bundle, reference)
    return bundle.text(bundle.pieces)


def definitions_of(
    references: Mapping[str, Reference], files: Files, home: str, taken: Set[str]
) -> Definitions:
    """`home` is the path of the function's own module."""
    bundle = Bundle(files, taken)
    added = {key: _add(bundle, references[key]) for key in sorted(references)}
    names = bundle.names()
    return Definitions(
        bundle.text(bundle.pieces),
        {key: names[symbol] + attributes for key, (symbol, attributes) in added.items()},
        {
            name: ["" if module.path == home else module.short_name, own]
            for (module, own), name in names.items()
            if isinstance(module, Module)
        },
    )


def reserved_by(*sources: str) -> set[str]:
    """The globals that these sources set or read, which other code in the same script must leave alone."""
    items = (item for source in sources for item in statements(parsed(source)))
    return {name for item in items for name in item.binds | item.reads} | _OF_CHECKS


def bound_otherwise(*sources: str) -> set[str]:
    """The globals that these sources bind, other than by a plain `import name`."""
    items = (item for source in sources for item in statements(parsed(source)))
    is_plain = re.compile(r"import [\w.]+").fullmatch
    return bound_by(item for item in items if not (item.is_import and is_plain(ast.unparse(item.node))))


def _add(bundle: Bundle, reference: Reference) -> tuple[Symbol, str]:
    """Add a definition. Returns its symbol and any further path, such as `.Inner` for a nested class."""
    module = bundle.module(reference["file"])
    if reference.get("is_local"):
        return bundle.add(module, _brought_to_the_top(module, reference)), ""
    name, dot, attributes = reference["name"].partition(".")
    return bundle.add(module, name), dot + attributes


def _brought_to_the_top(module: Module, reference: Reference) -> str:
    """Copy a definition from inside a function to the top level of its module. Returns its new name."""
    node: Any = copy.deepcopy(_found(module, reference["name"], reference["at"]))
    own = "function" if isinstance(node, ast.Lambda) else reference["name"].rpartition(".")[2]
    offers = (own + (f"_{n}" if n > 1 else "") for n in count(1))
    name = next(name for name in offers if name not in module.setters and name not in module.imports)
    if free := reference["free"]:  # a closure becomes a factory that takes its free variables
        inner = (
            f"return {ast.unparse(node)}"
            if isinstance(node, ast.Lambda)
            else f"{ast.unparse(node)}\nreturn {own}"
        )
        maker: Any = ast.parse(f"def {name}({', '.join(free)}): pass").body[0]
        maker.body = ast.parse(inner).body
        text = ast.unparse(maker)
    elif isinstance(node, ast.Lambda):
        text = f"{name} = {ast.unparse(node)}"
    else:
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and part.id == own:
                part.id = name
        node.name = name
        text = ast.unparse(node)
    module.pieces.append(piece := module.piece(text, node.lineno))
    module.setters[name] = [piece]
    return name


def _found(module: Module, path: str, at: list[int]) -> ast.AST:
    *outer, own = path.replace(".<locals>", "").split(".")
    scopes: list[ast.AST] = [module.tree]
    for name in (name for name in outer if name.isidentifier()):
        scopes = [node for scope in scopes for node in ast.walk(scope) if _is_called(node, name)]
    nodes = dict.fromkeys(node for scope in scopes for node in ast.walk(scope) if _is_called(node, own))
    found = [node for node in nodes if not at or _is_at(node, at)]
    if len(found) != 1:
        raise RefusedError(f"{module.title}: the source of {path} cannot be told from the rest")
    return found[0]


def _is_called(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Assign):  # as a named tuple is made
        return isinstance(node.value, ast.Call) and ast.unparse(node.targets[0]) == name
    return (
        node.name == name
        if isinstance(node, DEFINITIONS)
        else isinstance(node, ast.Lambda) and name == "<lambda>"
    )


def _is_at(node: Any, at: list[int]) -> bool:
    first = line_span(node).start + 1
    is_around = [node.lineno, node.col_offset] <= at[1:] <= [node.end_lineno, node.end_col_offset]
    return bool(first == at[0] and (is_around or not at[1:] or not isinstance(node, ast.Lambda)))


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
