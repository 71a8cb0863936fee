"""Comparing pieces of code by what they do, whatever their layout."""

import ast
import re
from contextlib import suppress
from functools import lru_cache

from failuremap.rules.replies.source import TOO_ODD, tree_of

_PLACEHOLDER = re.compile(r"""pass|\.\.\.|raise NotImplemented.*|["'].*["']""")


@lru_cache(maxsize=8)
def outline_of(code: str) -> str:
    """The code without comments, docstrings, annotations or placeholders, evenly spaced. Empty if faulty."""
    module = tree_of(code) or ast.Module([], [])
    with suppress(*TOO_ODD):
        for node in ast.walk(module):
            if isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                node.returns = None
                node.body = [part for part in node.body if not _is_a_placeholder(part)]
        return "".join(f"{line}\n" for line in ast.unparse(module).split("\n") if line)
    return ""


def is_hollow(outline: str) -> bool:
    """Whether nothing is left below the `def` line."""
    return outline.endswith("):\n")


def _is_a_placeholder(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass | ast.Expr | ast.Raise) and bool(
        _PLACEHOLDER.fullmatch(ast.unparse(node))
    )
