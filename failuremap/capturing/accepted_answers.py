"""What a test's source does with a call, which shows the answers that it would also have accepted.

A usage is a dict with any of these keys. What cannot be read from the source with certainty is left out.

| `is_unread` | The result is dropped, so an exception must come from the call itself |
| `is_kept` | Its items are gathered, as by `list`, so none may change afterwards |
| `in_any_order` | Nothing depends on the order of its items |
| `within`, `margin` | It is compared only with this relative or absolute tolerance |
| `type` | The name of a class that it is asserted to have |
| `caught` | The names of the exceptions that are accepted |
"""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from typing import Any

Usage = dict[str, Any]
_Tolerance = tuple[float, float]  # relative, absolute

_EXPECT_AN_EXCEPTION = ("raises", "assertRaises", "assertRaisesRegex")
_FORGET_ORDER = ("sorted", "set", "frozenset", "Counter", "assertCountEqual")
_SEE_NO_ITEM = ("len", "isinstance", "type", "assertIsInstance", "print")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Module)


class CallSites:
    """The calls of one function in one file."""

    def __init__(self, tree: ast.Module, function: str) -> None:
        self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        aliases = (node for node in self._parents if isinstance(node, ast.alias) and node.name == function)
        self._names = {function, *(alias.asname or function for alias in aliases)}
        self._calls = [
            node
            for node in self._parents
            if isinstance(node, ast.Call) and (_name(node.func) in self._names or self._is_passed_in(node))
        ]

    def usage_at(self, line: int) -> Usage:
        """Of several calls on a line, only what holds for all."""
        found = [self._usage(call) for call in self._calls if call.lineno <= line <= (call.end_lineno or 0)]
        shared = found[0].items() if found else ()
        return {key: value for key, value in shared if all(other.get(key) == value for other in found)}

    def _is_passed_in(self, call: ast.Call) -> bool:
        return _called(call) in _EXPECT_AN_EXCEPTION and not self._names.isdisjoint(map(_name, call.args))

    def _usage(self, call: ast.Call) -> Usage:
        if self._is_passed_in(call):
            return {"is_unread": True, "caught": _classes(call)}
        direct = self._uses(call)
        uses = list(self._beyond_gathering(direct))
        telling = [use for use in uses if _called(self._parents[use]) not in _SEE_NO_ITEM]
        tolerances = list(map(self._tolerance, telling))
        known = list(filter(None, tolerances)) if all(tolerances) else []
        usage = {
            "is_unread": not direct,
            "is_kept": any(_called(self._parents[use]) in ("list", "tuple", "sorted") for use in direct),
            "in_any_order": bool(telling) and all(map(self._forgets_order, telling)),
            # Twice, since the recorded answer and a repair's may lie on either side of the test's.
            "within": 2 * max((relative for relative, _ in known), default=0),
            "margin": 2 * max((absolute for _, absolute in known), default=0),
            "type": next(filter(None, map(self._asserted_type, direct)), None),
            "caught": self._caught(call),
        }
        return {key: value for key, value in usage.items() if value}

    def _around(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that hold this one, as far as its function."""
        while not isinstance(node, _SCOPES):
            yield (node := self._parents[node])

    def _uses(self, value: ast.expr) -> list[ast.expr]:
        """The expression itself; or, if it is put in a variable, each place where that is read."""
        match self._parents[value]:
            case ast.Expr():
                return []
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                *_, scope = self._around(value)
                end = (value.end_lineno or 0, value.end_col_offset or 0)
                named = (node for node in ast.walk(scope) if isinstance(node, ast.Name) and node.id == name)
                later = [node for node in named if (node.lineno, node.col_offset) >= end]
                stores = (self._parents[node] for node in later if not isinstance(node.ctx, ast.Load))
                last = min((getattr(node, "end_lineno", math.inf) for node in stores), default=math.inf)
                return [
                    node
                    for node in later
                    if isinstance(node.ctx, ast.Load) and node.lineno <= last and not self._is_a_message(node)
                ]
        return [value]

    def _is_a_message(self, node: ast.AST) -> bool:
        chain = [node, *self._around(node)]
        return any(isinstance(outer, ast.Assert) and outer.msg in chain for outer in chain)

    def _beyond_gathering(self, uses: list[ast.expr]) -> Iterator[ast.expr]:
        for use in uses:
            outer = self._parents[use]
            if isinstance(outer, ast.Call) and _called(outer) in ("list", "tuple"):
                yield from self._beyond_gathering(self._uses(outer))
            else:
                yield use

    def _forgets_order(self, use: ast.expr) -> bool:
        match self._parents[use]:
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[container]):
                return container is use
            case ast.Call(keywords=keywords) as call:  # a sort by a key keeps the order of ties
                return _called(call) in _FORGET_ORDER and all(item.arg != "key" for item in keywords)
        return False

    def _tolerance(self, use: ast.expr) -> _Tolerance | None:
        match outer := self._parents[use]:
            case ast.Subscript() | ast.Attribute() if outer.value is use:
                return self._tolerance(outer)
            case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]):
                other = right if left is use else left
                return _tolerance_of(other) if _called(other) == "approx" else None
            case ast.BinOp(op=ast.Sub()) if _called(distance := self._parents[outer]) in ("abs", "fabs"):
                match self._parents[distance]:
                    case ast.Compare(ops=[ast.Lt() | ast.LtE()], comparators=[limit]):
                        return _finite(0, _number(limit))
        return _tolerance_of(outer)

    def _asserted_type(self, use: ast.expr) -> str | None:
        claim, name = self._parents[use], None
        if _called(claim) == "type":
            claim = self._parents[claim]
            match claim:
                case ast.Compare(ops=[ast.Is() | ast.Eq()], comparators=[kind]):
                    name = _name(kind)
        match claim:
            case ast.Call(args=[first, kind, *_]) if first is use:
                if _called(claim) == "assertIsInstance":
                    return _name(kind)
                if _called(claim) == "assertIs":
                    return _bool_or_none(kind)
                name = _name(kind) if _called(claim) == "isinstance" else None
            case ast.Compare(left=left, ops=[ast.Is()], comparators=[right]) if left is use:
                name = _bool_or_none(right)
        holders = (node for node in self._around(claim) if not isinstance(getattr(node, "op", 0), ast.And))
        return name if name and isinstance(next(holders), ast.Assert) else None

    def _caught(self, call: ast.Call) -> list[str]:
        """With `as`, the test may go on to ask more of the exception's class, so nothing is known."""
        for node in self._around(call):
            for item in node.items if isinstance(node, ast.With) else ():
                if _called(item.context_expr) in _EXPECT_AN_EXCEPTION:
                    return [] if item.optional_vars else _classes(item.context_expr)
        return []


def _name(node: ast.AST | None) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _called(node: ast.AST) -> str | None:
    return _name(node.func) if isinstance(node, ast.Call) else None


def _bool_or_none(node: ast.AST) -> str | None:
    return "bool" if isinstance(node, ast.Constant) and type(node.value) is bool else None


def _classes(call: Any) -> list[str]:
    """The names of the exceptions in a call such as `raises((KeyError, IndexError))`."""
    names = [_name(node) for first in call.args[:1] for node in getattr(first, "elts", [first])]
    return list(filter(None, names)) if all(names) else []


def _tolerance_of(call: ast.AST) -> _Tolerance | None:
    """That of a call which compares floats. The defaults are those of pytest, `math` and `unittest`."""
    if not isinstance(call, ast.Call) or any(item.arg is None for item in call.keywords):
        return None
    given = {item.arg: _number(item.value) for item in call.keywords}
    positional = list(map(_number, call.args))
    match _called(call):
        case "approx":
            given |= dict(zip(("rel", "abs"), positional[1:], strict=False))
            return _finite(given.get("rel", 0 if "abs" in given else 1e-6), given.get("abs", 1e-12))
        case "isclose" if not positional[2:] and given.keys() <= {"rel_tol", "abs_tol"}:
            return _finite(given.get("rel_tol", 1e-9), given.get("abs_tol", 0))
        case "assertAlmostEqual":
            places = given.get("places", (*positional[2:], 7)[0])
            return _finite(0, given.get("delta", 0.5 * 10.0**-places if abs(places) < 300 else math.nan))
    return None


def _number(node: ast.AST) -> float:
    """NaN, unless the number is written out."""
    value = node.value if isinstance(node, ast.Constant) else None
    return float(value) if isinstance(value, int | float) and value < 1e300 else math.nan


def _finite(relative: float, absolute: float) -> _Tolerance | None:
    return (relative, absolute) if math.isfinite(relative + absolute) else None
