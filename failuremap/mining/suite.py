"""A commit's files of tests: as they are for learning, and as they are in a record."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from dataclasses import dataclass, field

from failuremap.mining import pruning
from failuremap.mining.assertions import Assertion, Mode, all_assertions, note_operands, report_instead
from failuremap.mining.expectations import Expectations, unused_literals
from failuremap.mining.fix import FileChange
from failuremap.projects.varied_tests import Function, functions_in
from failuremap.syntax.parsing import tree_or_none

_MOST_OTHER_TESTS = 80


@dataclass(slots=True)
class Site:
    """An assertion, and for each operand whether it only says what is expected."""

    assertion: Assertion
    is_expected: list[bool]


@dataclass(slots=True)
class Suite:
    """`texts` has the files of tests and those that support them. `own` are the project's module names."""

    texts: Mapping[str, str]
    own: Collection[str]
    other_packages: set[str] = field(default_factory=set)
    _numbers: dict[tuple[str, tuple[int, int], str], int] = field(default_factory=dict)

    def trees(self, tests: Set[str], paths: Iterable[str] | None = None) -> dict[str, ast.Module]:
        """A new parse of each file, with only these tests, and nothing that needs another package."""
        trees = {}
        for path in self.texts if paths is None else paths:
            if tree := tree_or_none(self.texts[path]):
                pruning.keep_only_tests(tree, tests)
                self.other_packages |= pruning.drop_other_packages(tree, self.own)
                trees[path] = tree
        return trees

    def number_in(self, path: str) -> Callable[[Assertion], int]:
        return lambda item: self._numbers.setdefault(
            (path, item.place, item.relation), len(self._numbers) + 1
        )

    def for_learning(self, tests: Set[str]) -> dict[str, str]:
        trees = self.trees(tests)
        for path, tree in trees.items():
            note_operands(tree, self.number_in(path))
        return {path: pruning.text_of(tree) for path, tree in trees.items()}

    def sites(self, trees: Mapping[str, ast.Module]) -> dict[int, Site]:
        found: dict[int, Site] = {}
        for path, tree in trees.items():
            number = self.number_in(path)
            found |= {number(item): Site(item, [False, False]) for item in all_assertions(tree)}
            for function in functions_in(tree).values():
                if assertions := list(all_assertions(function)):
                    expectations = Expectations(function, tree)
                    for item in assertions:
                        found[number(item)].is_expected = list(map(expectations.covers, item.operands))
        return found

    def close(self, trees: Mapping[str, ast.Module], modes: Mapping[int, Mode]) -> None:
        """Rewrite the assertions for a record, and blank the values that only they used."""
        for path, tree in trees.items():
            number = self.number_in(path)
            report_instead(tree, number, lambda item, number=number: modes.get(number(item), Mode.VERDICT))  # type: ignore[misc]
            while unused := unused_literals(tree):
                _Blanking(unused).visit(tree)


class _Blanking(ast.NodeTransformer):
    def __init__(self, unused: Set[ast.expr]) -> None:
        self._unused = unused

    def visit(self, node: ast.AST) -> ast.AST:
        return ast.Constant(...) if node in self._unused else self.generic_visit(node)


def drop_parameters(function: Function, names: Collection[str]) -> list[str]:
    """Take away the test's tables, so that a check gives it each value. Returns those that it still takes."""
    tables = [
        item for item in function.decorator_list if "parametrize" in ast.unparse(getattr(item, "func", item))
    ]
    function.decorator_list = [item for item in function.decorator_list if item not in tables]
    read = {node.id for part in function.body for node in ast.walk(part) if isinstance(node, ast.Name)}
    function.args.args = [item for item in function.args.args if item.arg in read or item.arg not in names]
    return [name for name in names if name in read]


def ranked_tests(
    texts: Mapping[str, str], changes: Mapping[str, FileChange], new_files: Collection[str], targets: Set[str]
) -> dict[str, int]:
    """The names of the tests to try: 0 if the commit changed it, 1 if it names a target, and 2 for others."""
    ranks: dict[str, int] = {}
    for path, text in texts.items():
        change = changes.get(path)
        tree = change.new_tree if change else tree_or_none(text)
        functions = functions_in(tree) if tree else {}
        changed = change.changed_functions if change else {}
        helpers = {node.name for node in changed.values() if not pruning.is_a_test(node)}
        helpers |= (
            (change.changed_names - {name.partition(".")[0] for name in functions}) if change else set()
        )
        for name, node in functions.items():
            if pruning.is_a_test(node):
                words = pruning.words_in(node)
                is_changed = path in new_files or name in changed or not words.isdisjoint(helpers)
                rank = 0 if is_changed else 1 if not words.isdisjoint(targets) else 2
                ranks[node.name] = min(rank, ranks.get(node.name, rank))
    most = Counter(ranks.values())[0] + _MOST_OTHER_TESTS
    return dict(sorted(ranks.items(), key=lambda item: item[1])[:most])
