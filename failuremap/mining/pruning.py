"""Leaves out of the files of tests whatever is not wanted, and whatever only that uses."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Collection, Iterable, Set

from failuremap.projects.varied_tests import SCENARIO, Function, functions_in
from failuremap.syntax.statements import statements

_ALWAYS_KEPT = re.compile(r"pytestmark|(?:setUp|tearDown)Module|(?:setup|teardown)_(?:module|function)")


def words_in(node: ast.AST) -> set[str]:
    """Every name that it may refer to, as a fixture is referred to by a parameter or a string."""
    words = set()
    for part in ast.walk(node):
        for field in ("id", "attr", "arg"):
            words.add(getattr(part, field, None) or "")
        if isinstance(part, ast.Constant) and isinstance(part.value, str) and part.value.isidentifier():
            words.add(part.value)
        elif isinstance(part, ast.alias):
            words.update(part.name.split("."))
    return words - {""}


def is_a_test(node: ast.AST) -> bool:
    return isinstance(node, Function) and node.name.startswith("test") and not _is_a_fixture(node)


def _is_a_fixture(node: ast.AST) -> bool:
    return any("fixture" in ast.unparse(item)[:200] for item in getattr(node, "decorator_list", ()))


def _drop(owner: ast.Module | ast.ClassDef, is_unwanted: Callable[[ast.stmt], bool]) -> None:
    owner.body = [node for node in owner.body if not is_unwanted(node)] or [ast.Pass()]
    for node in owner.body:
        if isinstance(node, ast.ClassDef):
            _drop(node, is_unwanted)


def keep_only_tests(tree: ast.Module, names: Set[str]) -> None:
    """Keep the tests of these names, and any that those call."""
    kept = [node for node in functions_in(tree).values() if node.name in names]
    wanted = names | {word for node in kept for word in words_in(node)}
    _drop(tree, lambda node: is_a_test(node) and getattr(node, "name", "") not in wanted)


def drop_other_packages(tree: ast.Module, own: Collection[str]) -> set[str]:
    """Drop imports from outside the project and the standard library, and what cannot load without them.

    Returns the names of those packages.
    """
    tree.body = [part for node in tree.body for part in _one_name_each(node)]
    lost: set[str] = set()
    packages: set[str] = set()

    def is_unwanted(node: ast.stmt) -> bool:
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None) or node.names[0].name
            package = module.partition(".")[0]
            if getattr(node, "level", 0) or package in (*sys.stdlib_module_names, "pytest") or package in own:
                return False
            packages.add(package)
        elif not lost:
            return False
        heading = [*node.bases, *node.decorator_list] if isinstance(node, ast.ClassDef) else [node]
        names = {part.id for item in heading for part in ast.walk(item) if isinstance(part, ast.Name)}
        if isinstance(node, ast.Import | ast.ImportFrom) or names & lost:
            lost.update(name for item in statements(ast.Module([node], [])) for name in item.binds)
            return True
        return False

    _drop(tree, is_unwanted)
    return packages


def _one_name_each(node: ast.stmt) -> list[ast.stmt]:
    """So that a name which `broken` lacks costs only the tests that use it."""
    if isinstance(node, ast.Import):
        return [ast.Import([alias]) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
    return [node]


def keep_what_is_used(trees: Iterable[ast.Module], words: set[str]) -> None:
    """Keep the top-level statements that these words lead to, from file to file. `words` grows by theirs."""
    trees = list(trees)
    waiting = {node: names_set_by(node) for tree in trees for node in tree.body}
    while ready := [node for node, names in waiting.items() if not names or names & words]:
        for node in ready:
            del waiting[node]
            words |= words_in(node) | set(str(getattr(node, "module", "")).split("."))
    for tree in trees:
        tree.body = [node for node in tree.body if node not in waiting]
        for function in functions_in(tree).values():
            if is_a_test(function) and ast.get_docstring(function):  # it may say what is expected
                function.body = function.body[1:] or [ast.Pass()]


def names_set_by(node: ast.stmt) -> set[str]:
    """None at all for a statement that must stay."""
    names = {name for item in statements(ast.Module([node], [])) for name in item.binds}
    if _is_a_fixture(node):
        names |= {word for item in getattr(node, "decorator_list", ()) for word in words_in(item)} - {
            "pytest"
        }
    must_stay = "autouse" in names or "*" in names or getattr(node, "module", "") == "__future__"
    return set() if must_stay or any(map(_ALWAYS_KEPT.fullmatch, names)) else names


def text_of(tree: ast.Module) -> str:
    """The file's text, with the import that its rewritten assertions need."""
    futures = [node for node in tree.body if getattr(node, "module", "") == "__future__"]
    others = [node for node in tree.body if node not in futures]
    body = [*futures, ast.Import([ast.alias(SCENARIO)]), *others]
    return ast.unparse(ast.fix_missing_locations(ast.Module(body, []))) + "\n"
