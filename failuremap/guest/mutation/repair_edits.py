"""Edits that might mend a bug, for a record with no reference. Most add what a mistake may have dropped."""

from __future__ import annotations

import ast

from .mutants import PATTERNS
from .operators import CONDITIONS, SYMBOLS, VALUES, display

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .mutants import Operator, Site

_ORDERINGS = ("<", "<=", ">", ">=", "==", "!=")
_WRAPPERS = (
    "-{}",
    "not {}",
    "abs({})",
    "max(0, {})",
    "{} + 1",
    "{} - 1",
    "sorted({})",
    "list({})",
    "{}[::-1]",
)
_TEXT_WRAPPERS = ("{}.strip()", "{}.lower()")


def use_another_variable(node: Any, site: Site) -> Iterator[str]:
    if site.field != "func" and (isinstance(node, ast.Constant) or node.id in site.variables):
        yield from site.variables


def bring_in_a_variable(node: Any, site: Site) -> Iterator[str]:
    if site.field != "func":
        for form in ("{} - {}", "{} + {}", "min({}, {})", "max({}, {})", "{} % {}", "{} * {}"):
            yield from (form.format(site.text(node), name) for name in site.variables)


def wrap(node: Any, site: Site) -> Iterator[str]:
    if site.field != "func":
        yield from (form.format(site.text(node)) for form in (*_WRAPPERS, *_TEXT_WRAPPERS))


def try_each_ordering(node: ast.Compare, site: Site) -> Iterator[str]:
    if len(node.ops) == 1 and SYMBOLS[type(node.ops[0])] in _ORDERINGS:
        yield from (
            f"{site.text(node.left)} {symbol} {site.text(node.comparators[0])}" for symbol in _ORDERINGS
        )


def swap_the_sides(node: Any, site: Site) -> Iterator[str]:
    if isinstance(node, ast.BinOp):
        yield f"{site.text(node.right)} {SYMBOLS[type(node.op)]} {site.text(node.left)}"
    else:
        yield f"{site.text(node.orelse)} if {site.text(node.test)} else {site.text(node.body)}"


def use_a_known_constant(node: ast.Constant, site: Site) -> Iterator[str]:
    yield from (repr(word) for word in site.constants if type(word) is type(node.value))


def add_an_element(node: Any, site: Site) -> Iterator[str]:
    kinds = {type(item.value) for item in node.elts if isinstance(item, ast.Constant)}
    items = list(map(site.text, node.elts))
    yield from (display(node, [*items, repr(word)]) for word in site.constants if type(word) in kinds)


def allow_another_value(node: ast.Compare, site: Site) -> Iterator[str]:
    right = node.comparators[0]
    if isinstance(node.ops[0], (ast.Eq, ast.NotEq)) and isinstance(right, ast.Constant):
        symbol = "in" if isinstance(node.ops[0], ast.Eq) else "not in"
        for word in (word for word in site.constants if type(word) is type(right.value)):
            yield f"{site.text(node.left)} {symbol} ({right.value!r}, {word!r})"


def add_an_alternative(node: ast.pattern, site: Site) -> Iterator[str]:
    if isinstance(node, ast.MatchValue) and isinstance(node.value, ast.Constant):
        kind = type(node.value.value)
        yield from (f"{site.bare(node)} | {word!r}" for word in site.constants if type(word) is kind)


def add_a_condition(node: ast.expr, site: Site) -> Iterator[str]:
    if site.field in CONDITIONS:
        for form in ("{} and {}", "{} and not {}", "{} or {}", "{} or not {}"):
            yield from (form.format(site.text(node), name) for name in site.variables)


REPAIR_EDITS: list[tuple[Operator, Any]] = [
    (add_an_element, (ast.List, ast.Tuple, ast.Set)),
    (allow_another_value, ast.Compare),
    (add_an_alternative, PATTERNS),
    (try_each_ordering, ast.Compare),
    (swap_the_sides, (ast.BinOp, ast.IfExp)),
    (use_another_variable, (ast.Name, ast.Constant)),
    (use_a_known_constant, ast.Constant),
    (wrap, VALUES),
    (add_a_condition, ast.expr),
    (bring_in_a_variable, VALUES),
]
