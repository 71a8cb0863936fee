"""The branches of a module that are there only for a type checker, or for running it as a script."""

from __future__ import annotations

import ast

_FLAG = "TYPE_CHECKING"
_IS_THE_SCRIPT = ("__name__ == '__main__'", "'__main__' == __name__")


class Branches:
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
