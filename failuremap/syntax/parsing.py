"""Parses a stranger's code, with one kind of error and no warnings."""

from __future__ import annotations

import ast
import re
import warnings

from failuremap.sizes import MIB

LARGEST_SOURCE = MIB
# What `ast` raises for code that is faulty, too large or nested too deeply.
SOURCE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError)
_FILE = "<fmap-source>"

warnings.filterwarnings("ignore", module=re.escape(_FILE))  # a stranger's style is not our user's concern


def parsed(source: str | bytes) -> ast.Module:
    """The syntax tree. Raises `SyntaxError` for whatever keeps the source from compiling."""
    if len(source) > LARGEST_SOURCE:
        raise SyntaxError("it is larger than 1 MiB")
    try:
        compile(source, _FILE, "exec", dont_inherit=True)
        return ast.parse(source, _FILE)
    except SyntaxError:
        raise
    except SOURCE_ERRORS as error:
        raise SyntaxError(str(error) or "it is nested too deeply") from None


def tree_or_none(source: str) -> ast.Module | None:
    """The syntax tree, if there is one. It is not compiled, so `return` may stand outside a function."""
    try:
        return ast.parse(source, _FILE)
    except SOURCE_ERRORS:
        return None
