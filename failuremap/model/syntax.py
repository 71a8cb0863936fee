"""What both reading a case folder and taking a script apart must know of Python's syntax."""

import ast


def is_a_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"
