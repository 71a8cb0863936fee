"""Takes statements out of code, and leaves the others on their lines, since feedback cites those."""

from __future__ import annotations

import ast

from failuremap.rules.grading.statements import Statement


def with_only(kept: set[Statement], items: list[Statement], code: str) -> str:
    """The code with blank lines in place of its other statements."""
    if len(kept) == len(items):
        return code
    lines, last = code.split("\n"), 0
    for start, end, group in _by_line(items):
        staying = [item for item in group if item in kept]
        if staying != group:
            lines[start:end] = ["; ".join(ast.unparse(item.node) for item in staying)] + [""] * (
                end - start - 1
            )
        last = end if staying else last
    return "\n".join(lines[:last]) + "\n"


def _by_line(items: list[Statement]) -> list[tuple[int, int, list[Statement]]]:
    """Each stretch of lines with its statements, which are several where semicolons join them."""
    stretches: list[tuple[int, int, list[Statement]]] = []
    for item in items:
        start = min(node.lineno for node in (item.node, *getattr(item.node, "decorator_list", ()))) - 1
        group: list[Statement] = []
        if stretches and start < stretches[-1][1]:
            start, _, group = stretches.pop()
        group.append(item)
        stretches.append((start, item.node.end_lineno or item.node.lineno, group))
    return stretches
