"""What a reply's function takes from the reply's other blocks."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterable
from contextlib import suppress

from failuremap.rules.grading.script import ENTRY_POINT
from failuremap.rules.grading.statements import Statement, parsed, statements

_FUTURE = re.compile(r"^from __future__ import .*\n", re.MULTILINE)


def with_helpers(code: str, earlier: Iterable[str], later: Iterable[str]) -> str:
    """Only what it uses is taken, since other blocks also quote old code and show examples."""
    offered = _statements_in(earlier)
    offered += [item for item in _statements_in(later) if item.is_definition or item.is_import]
    if not (offered and (taken := _used(_statements_in([code]), offered))):
        return code
    with suppress(SyntaxError, RecursionError, ValueError):
        helpers = "".join(f"{ast.unparse(item.node)}\n" for item in taken)
        parsed(whole := "".join(_FUTURE.findall(code)) + helpers + _FUTURE.sub("", code))
        return whole
    return code


def _used(own: list[Statement], offered: list[Statement]) -> list[Statement]:
    offered = [item for item in offered if ENTRY_POINT not in item.binds]
    offered = [item for item in offered if item.is_definition or ENTRY_POINT not in item.reads]
    taken = {item for item in offered if item.is_import and not item.binds}  # `import *`
    setters: dict[str, list[Statement]] = {}
    for item in offered:
        for name in item.binds | item.changes:
            setters.setdefault(name, []).append(item)
    for name in (name for item in own for name in item.binds):
        setters.pop(name, None)
    pending = [name for item in own for name in item.reads]
    while pending:
        for item in setters.pop(pending.pop(), ()):
            taken.add(item)
            pending += item.reads
    return [item for item in offered if item in taken]


def _statements_in(blocks: Iterable[str]) -> list[Statement]:
    found = []
    for block in blocks:
        with suppress(SyntaxError, RecursionError):
            found += statements(parsed(textwrap.dedent(block)))
    return found
