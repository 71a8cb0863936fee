"""Which expressions in a file of tests only say what is expected, so that a record can leave them out."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from failuremap.mining.assertions import all_assertions
from failuremap.projects.varied_tests import Function, functions_in

_HARMLESS = {
    *("bool", "bytearray", "bytes", "complex", "dict", "float", "frozenset", "int", "list", "set", "str"),
    *("abs", "chr", "divmod", "enumerate", "hex", "len", "max", "min", "ord", "range", "repr", "reversed"),
    *("round", "sorted", "sum", "tuple", "zip", "approx", "pytest"),
}


class Expectations:
    """The names in one function whose values are written out in the file, and are only ever expected."""

    def __init__(self, function: Function, module: ast.Module) -> None:
        self._function = function
        self._sources = _Sources(function, module).of_names
        operands = [operand for item in all_assertions(function) for operand in item.operands]
        self._names = set(self._sources)
        while True:
            places = [*operands, *(node for name in self._names for node in self._sources[name])]
            harmless = {node for place in filter(self.covers, places) for node in ast.walk(place)}
            others = {node.id for node in _loads(function) if node not in harmless}
            others.update(name for name in self._names if not all(map(self.covers, self._sources[name])))
            if self._names.isdisjoint(others):
                break
            self._names -= others

    def covers(self, expression: ast.expr) -> bool:
        """Whether its value owes nothing to the code under test."""
        nodes = list(ast.walk(expression))
        own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        return not any(isinstance(node, ast.Lambda | ast.NamedExpr | ast.Await) for node in nodes) and all(
            node.id in self._names or node.id in own or node.id in _HARMLESS for node in _loads(expression)
        )


def unused_literals(module: ast.Module) -> set[ast.expr]:
    """The values that the tests still give to names which, with their assertions rewritten, nothing reads."""
    unused: set[ast.expr] = set()
    for function in functions_in(module).values():
        sources, read = _Sources(function, module), {node.id for node in _loads(function)}
        for name in sources.own - read:
            unused.update(node for node in sources.of_names.get(name, ()) if _has_no_effect(node))
    return {node for node in unused if not (isinstance(node, ast.Constant) and node.value is ...)}


def _has_no_effect(expression: ast.expr) -> bool:
    calls = (node.func for node in ast.walk(expression) if isinstance(node, ast.Call))
    return all(ast.unparse(function).removeprefix("pytest.") in _HARMLESS for function in calls)


def _loads(tree: ast.AST) -> Iterator[ast.Name]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))


class _Sources:
    """For each name of a function whose every value can be pointed to: the expressions that give them.

    A parameter's table may be worked out as the file loads. It then has none to point to.
    """

    def __init__(self, function: Function, module: ast.Module) -> None:
        self._constants = _assigned(module.body)
        self._locals = _assigned(list(ast.walk(function)))
        self._module = module
        self.of_names: dict[str, list[ast.expr]] = defaultdict(list)
        self._known: set[ast.AST] = set()
        for decorator in function.decorator_list:
            self._add_parameters(decorator)
        for node in ast.walk(function):
            match node:
                case ast.Assign([target], value):
                    self._add(target, [value])
                case ast.AnnAssign(target, _, ast.expr() as value):
                    self._add(target, [value])
                case ast.For(target, rows) if (items := self._items(rows, function)) is not None:
                    self._add(target, items)
        stores = [node for node in ast.walk(function) if isinstance(node, ast.Name) and _is_stored(node)]
        unknown = {node.id for node in stores if node not in self._known}
        self.own = {node.id for node in stores} | {item.arg for item in function.args.args}
        for name in {node.id for node in _loads(function)} - self.own:
            if len(values := self._constants[name]) == 1 and not _is_empty(values[0]):  # else it gets filled
                self.of_names[name] = values
        self.of_names = {name: values for name, values in self.of_names.items() if name not in unknown}

    def _add_parameters(self, decorator: ast.expr) -> None:
        match decorator:
            case ast.Call(ast.Attribute(attr="parametrize"), [names, rows], keywords):
                if not any(item.arg == "indirect" for item in keywords):
                    targets: list[ast.expr] = [
                        ast.Name(name) for name in re.findall(r"\w+", ast.unparse(names))
                    ]
                    items = [
                        _without_marks(row, len(targets)) for row in self._items(rows, self._module) or ()
                    ]
                    self._add(targets[0] if len(targets) == 1 else ast.Tuple(targets), items)

    def _add(self, target: ast.expr, values: list[ast.expr]) -> None:
        if isinstance(target, ast.Name):
            self.of_names[target.id] += values
            self._known.add(target)
        elif isinstance(target, ast.Tuple | ast.List):
            rows = [value.elts for value in values if isinstance(value, ast.Tuple | ast.List)]
            if len(rows) == len(values) and all(len(row) == len(target.elts) for row in rows):
                for column, part in enumerate(target.elts):
                    self._add(part, [row[column] for row in rows])

    def _items(self, table: ast.expr, scope: ast.AST) -> list[ast.expr] | None:
        """The rows of a table that is written out, here or under a name that nothing else reads."""
        if isinstance(table, ast.Name):
            values = self._locals[table.id] or self._constants[table.id]
            scope = scope if self._locals[table.id] else self._module
            if len(values) == 1 == sum(node.id == table.id for node in _loads(scope)):
                table = values[0]
        return table.elts if isinstance(table, ast.Tuple | ast.List) else None


def _assigned(nodes: list[ast.stmt] | list[ast.AST]) -> defaultdict[str, list[ast.expr]]:
    values = defaultdict(list)
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                values[name].append(value)
    return values


def _without_marks(row: ast.expr, width: int) -> ast.expr:
    if isinstance(row, ast.Call) and ast.unparse(row.func).endswith("param") and row.args:
        return row.args[0] if width == 1 else ast.Tuple(row.args)
    return row


def _is_stored(node: ast.Name) -> bool:
    return not isinstance(node.ctx, ast.Load)


def _is_empty(value: ast.expr) -> bool:
    return ast.unparse(value) in ("[]", "{}", "set()", "None", "0")
