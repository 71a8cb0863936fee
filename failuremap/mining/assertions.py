"""Finds a test's assertions, and rewrites each so that it only reports what it sees.

For learning, an assertion stays as it is, and its operands are noted as they pass. In a record, it becomes
`_scenario.see(NUMBER, ...)`, which tells neither what is expected nor which way the test wants it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from failuremap.projects.varied_tests import SCENARIO, Function

_OPERATORS: dict[type, str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}
_NODES = {relation: kind for kind, relation in _OPERATORS.items()}
_DENIALS = {"is not": "is", "not in": "in"}
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "in": "holds", "not in": "lacks"}
_METHODS = {
    **dict.fromkeys(["Equal", "ListEqual", "TupleEqual", "SetEqual", "DictEqual", "MultiLineEqual"], "=="),
    "NotEqual": "!=",
    "Less": "<",
    "LessEqual": "<=",
    "Greater": ">",
    "GreaterEqual": ">=",
    "Is": "is",
    "IsNot": "is not",
    "In": "in",
    "NotIn": "not in",
    "CountEqual": "has the items",
}
_RAISING = ("raises", "assertRaises", "assertRaisesRegex")
TRUTH, RAISES, NEAR = "truth", "raises", "near"


class Mode(Enum):
    """How an assertion is reported in a record."""

    LEFT = auto()  # its left operand; the right one is expected, and stays with the checks
    RIGHT = auto()
    BOTH = auto()
    VERDICT = auto()  # the comparison is made beside the repair, since an operand is no plain value


@dataclass(slots=True)
class Assertion:
    """`place` is the same in each parse of the file. `is_needed` unless a right repair may not reach it.

    `margin` is that of `assertAlmostEqual`, and `is_denied` is for a truth that must be false.
    """

    place: tuple[int, int]
    relation: str
    operands: list[ast.expr]
    is_denied: bool = False
    margin: float | None = None
    is_needed: bool = True


def assertions_of(node: ast.AST) -> list[Assertion]:
    """Those that one statement makes itself, or that one item of a `with` does."""
    match node:
        case ast.Assert(test):
            return list(_in_a_condition(test))
        case ast.withitem(ast.Call() as call) if _name_of(call) in _RAISING:
            return list(_of_an_exception(call))
        case ast.Expr(ast.Call(args=[_, _, *_]) as call) if _name_of(call) in ("raises", "assertRaises"):
            return [] if _has_stars(call.args[:2]) else [Assertion(_place(call), RAISES, call.args[:1])]
        case ast.Expr(ast.Call(ast.Attribute(attr=name)) as call) if name.startswith("assert"):
            return [] if _has_stars(call.args) else list(_in_a_method(name.removeprefix("assert"), call))
    return []


def _in_a_condition(test: ast.expr) -> Iterator[Assertion]:
    match test:
        case ast.BoolOp(ast.And(), values):
            for value in values:
                yield from _in_a_condition(value)
        case ast.Compare(left, [operator], [right]):
            yield _of_a_comparison(_OPERATORS[type(operator)], left, right)
        case ast.UnaryOp(ast.Not(), operand):
            yield Assertion(_place(operand), TRUTH, [operand], is_denied=True)
        case _:
            yield Assertion(_place(test), TRUTH, [test])


def _of_a_comparison(relation: str, left: ast.expr, right: ast.expr) -> Assertion:
    if relation == "==" and "approx" in (_name_of(left), _name_of(right)):
        return Assertion(_place(left), NEAR, [right, left] if _name_of(left) == "approx" else [left, right])
    return Assertion(_place(left), relation, [left, right])


def _in_a_method(name: str, call: ast.Call) -> Iterator[Assertion]:
    match name, call.args:
        case "True", [test, *_]:
            yield from _in_a_condition(test)
        case "False", [test, *_]:
            yield Assertion(_place(test), TRUTH, [test], is_denied=True)
        case (("IsNone" | "IsNotNone"), [value, *_]):
            relation = "is" if name == "IsNone" else "is not"
            yield Assertion(_place(value), relation, [value, ast.Constant(None)])
        case "AlmostEqual", [left, right, *places] if (margin := _margin(places, call)) is not None:
            yield Assertion(_place(left), NEAR, [left, right], margin=margin)
        case _, [left, right, *_] if name in _METHODS:
            yield _of_a_comparison(_METHODS[name], left, right)


def _margin(places: list[ast.expr], call: ast.Call) -> float | None:
    given = {item.arg: item.value for item in call.keywords}
    match given.get("delta"), (places or [given.get("places", ast.Constant(7))])[0]:
        case ast.Constant(int() | float() as delta), _:
            return delta
        case None, ast.Constant(int(digits)) if abs(digits) < 99:
            return 0.5 * 10.0**-digits
    return None


def _of_an_exception(call: ast.Call) -> Iterator[Assertion]:
    patterns = [item.value for item in call.keywords if item.arg == "match"]
    count = 1 + (_name_of(call) == "assertRaisesRegex")
    is_plain = all(item.arg in ("match", "msg") for item in call.keywords) and not _has_stars(call.args)
    if is_plain and len(call.args) == count:
        yield Assertion(_place(call), RAISES, [*call.args, *patterns])


def _name_of(node: ast.expr) -> str:
    return (
        getattr(node.func, "attr", "") or getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
    )


def _has_stars(arguments: list[ast.expr]) -> bool:
    return any(isinstance(item, ast.Starred) for item in arguments)


def _place(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


def all_assertions(node: ast.AST, is_needed: bool = True) -> Iterator[Assertion]:
    """Every assertion in a tree, in the order of the text."""
    for assertion in assertions_of(node):
        assertion.is_needed = is_needed
        yield assertion
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from all_assertions(child, is_needed and not _may_be_passed_by(child, node))


def _may_be_passed_by(node: ast.AST, parent: ast.AST) -> bool:
    """A branch may, and so may a callback or a double, which is for the code under test to call."""
    if isinstance(node, ast.ClassDef):
        return not any(getattr(member, "name", "").startswith(("test", "Test")) for member in node.body)
    is_nested = isinstance(node, Function) and not isinstance(parent, ast.Module | ast.ClassDef)
    return is_nested or isinstance(node, ast.If | ast.Try | ast.While | ast.Match)


Number = Callable[[Assertion], int]


def note_operands(tree: ast.Module, number: Number) -> None:
    """Make each assertion note its operands for learning. What it does stays the same."""
    notes = {
        operand: ("note_exception" if item.relation == RAISES else "note", number(item), side)
        for item in all_assertions(tree)
        for side, operand in enumerate(item.operands)
    }

    class Noting(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, ast.expr) and node in notes:
                function, site, side = notes[node]
                return _call(function, ast.Constant(site), ast.Constant(side), node)
            return self.generic_visit(node)

    Noting().visit(tree)


def report_instead(tree: ast.AST, number: Number, mode_of: Callable[[Assertion], Mode]) -> None:
    """Make each assertion report what it sees, and drop what it expects where its mode allows."""

    class Reporting(ast.NodeTransformer):
        def visit_withitem(self, node: ast.withitem) -> ast.withitem:
            for item in assertions_of(node):
                node.context_expr = _call("outcome", ast.Constant(number(item)))
            return node

        def visit_Assert(self, node: ast.Assert | ast.Expr) -> ast.stmt | list[ast.stmt]:
            found = assertions_of(node)
            if found and found[0].relation == RAISES and isinstance(node, ast.Expr):
                assert isinstance(node.value, ast.Call)
                call = ast.Call(node.value.args[1], node.value.args[2:], node.value.keywords)
                manager = _call("outcome", ast.Constant(number(found[0])))
                return ast.copy_location(ast.With([ast.withitem(manager)], [ast.Expr(call)]), node)
            seen = [_seen(item, mode_of(item)) for item in found]
            if not (found and all(seen)):
                return node
            return [
                ast.Expr(_call("see", ast.Constant(number(a)), *b)) for a, b in zip(found, seen, strict=True)
            ]

        visit_Expr = visit_Assert

    Reporting().visit(tree)


def _seen(item: Assertion, mode: Mode) -> list[ast.expr]:
    """What the assertion reports. If that is nothing, it stays as it was written."""
    if item.relation == TRUTH:
        return [_truth_of(item.operands[0])]
    left, right = item.operands
    if mode is not Mode.VERDICT:
        return {Mode.LEFT: [left], Mode.RIGHT: [right], Mode.BOTH: [left, right]}[mode]
    if item.relation in ("==", "!="):
        return [_call("compare", left, right)]
    if operator := _NODES.get(_DENIALS.get(item.relation, item.relation)):
        return [_truth_of(ast.Compare(left, [operator()], [right]))]
    return []


def verdict_wanted(item: Assertion) -> tuple[str, str] | None:
    """The relation and the literal that the checks demand of `_seen`, under `Mode.VERDICT`."""
    if item.relation in ("==", "!="):
        return "equal" if item.relation == "==" else "unequal", "None"
    if item.relation == TRUTH or item.relation in _NODES:
        return "is", str(not (item.is_denied or item.relation in _DENIALS))
    return None


def _truth_of(node: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("bool", ast.Load()), [node], [])


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name(SCENARIO, ast.Load()), function, ast.Load()), list(arguments), [])
