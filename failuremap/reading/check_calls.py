"""The call that each check makes, as far as the script's text shows it. Nothing is run."""

from __future__ import annotations

import ast
import copy
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count

from failuremap.record.check_pairs import CheckKey, keyed
from failuremap.record.json_values import shortened
from failuremap.record.record import Record
from failuremap.syntax.parsing import LARGEST_SOURCE, SOURCE_ERRORS, tree_or_none
from failuremap.syntax.statements import changed_in

_LONGEST_CALL = 400
_LARGEST_EXPRESSION = 5_000  # in nodes, and tens of characters
_MOST_WORK = 500_000  # likewise, for one script


def calls_of(record: Record) -> dict[CheckKey, str]:
    """The calls of `broken`'s checks. A mined record has none, since its checks are its project's tests."""
    stage = record.stages[0]
    source = "" if record.holds_a_project or len(stage.source) > LARGEST_SOURCE else stage.source
    module, reader = tree_or_none(source.removeprefix("\ufeff")), _Reader()
    try:
        reader.read(module.body if module else [], in_a_loop=False)
    except (_TooLargeError, *SOURCE_ERRORS):
        return {}
    keys, made = list(keyed(stage.recording.observations)), reader.made
    pairs = list(zip(keys, made, strict=False))
    if len(keys) == len(made) and all(label in (None, key[0]) for key, (label, _) in pairs):
        return {key: call for key, (_, call) in pairs if call}
    by_label, recorded = defaultdict(list), {label: repeat + 1 for label, repeat in keys}
    for label, call in made:
        by_label[label].append(call)
    return {
        (label, repeat): call
        for label, repeat in keys
        if len(by_label[label]) == recorded[label] and (call := by_label[label][repeat])
    }


class _TooLargeError(Exception):
    pass


class _Reader:
    """Follows a script's top level, through loops over tables that are written out."""

    def __init__(self) -> None:
        self.made: list[tuple[str | None, str]] = []  # each check's label, if it is known, and its call
        self._values: dict[str, ast.expr] = {}
        self._of_loops: set[str] = set()  # the names that mean nothing to a reader, so their values are shown
        self._work = 0

    def read(self, statements: Sequence[ast.stmt], *, in_a_loop: bool) -> None:
        for statement in statements:
            self._spend(1)
            match statement:
                case ast.Expr(ast.Call(ast.Name("check"), [label, actual, _, *_])):
                    text = self._resolved(label)
                    name = text.value if isinstance(text, ast.Constant) else None
                    self.made.append((name if isinstance(name, str) else None, self._call(actual)))
                case ast.Assign([target], value):
                    found = self._resolved(self._filled(value) if in_a_loop else value)
                    self._forget(target)
                    self._bind(target, found, in_a_loop=in_a_loop)
                case ast.For(target, rows, body, []) if (items := self._items(rows)) and not self._jumps(
                    body
                ):
                    for item in items:
                        self._forget(target)
                        self._bind(target, item, in_a_loop=True)
                        self.read(body, in_a_loop=True)
                case ast.Try(body, _, [], []):
                    self.read(body, in_a_loop=in_a_loop)
                case ast.FunctionDef() | ast.ClassDef():
                    self._values.pop(statement.name, None)
                    self._forget_all(self._values.keys() & changed_in(statement))
                case _:
                    self._forget(statement)

    def _call(self, actual: ast.expr) -> str:
        if isinstance(actual, ast.Lambda) and not any(ast.iter_child_nodes(actual.args)):
            actual = actual.body
        call = self._resolved(actual) if isinstance(actual, ast.Name) else self._filled(actual)
        if not self._is_small(call):
            return ""
        is_a_call = any(isinstance(node, ast.Call) for node in self._walk(call))
        return shortened(ast.unparse(call), _LONGEST_CALL) if is_a_call else ""

    def _bind(self, target: ast.expr, value: ast.expr, *, in_a_loop: bool) -> None:
        match target, value:
            case ast.Name(name), _:
                self._values[name] = value
                (self._of_loops.add if in_a_loop else self._of_loops.discard)(name)
            case ast.Tuple(targets) | ast.List(targets), _ if len(parts := _parts(value)) == len(targets):
                for inner, part in zip(targets, parts, strict=True):
                    self._bind(inner, part, in_a_loop=in_a_loop)

    def _forget(self, code: ast.AST) -> None:
        """Drop each name that this code binds, and each whose object it could change."""
        for node in self._walk(code):
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                self._values.pop(node.id, None)
            elif isinstance(node, ast.Name):
                self._forget_all([node.id])

    def _forget_all(self, names: Iterable[str]) -> None:
        """Drop the names whose objects may have changed, and with them each table that holds one of those."""
        for name in names:
            if (value := self._values.get(name)) and not isinstance(value, ast.Constant):
                self._values = {
                    other: table
                    for other, table in self._values.items()
                    if not any(node is value for node in self._walk(table))
                }

    def _resolved(self, node: ast.expr) -> ast.expr:
        """What an expression stands for, if it is a known name, an item of a table or a table in JSON."""
        match node:
            case ast.Name(name):
                return self._values.get(name, node)
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                match self._resolved(left), self._resolved(right):
                    case ast.Constant(int(one)), ast.Constant(int(other)):
                        return ast.Constant(one + other if isinstance(sign, ast.Add) else one - other)
            case ast.Subscript(table, index):
                match self._resolved(table), self._resolved(index):
                    case ast.Dict(keys, values), ast.Constant(key):
                        known = [item.value for item in keys if isinstance(item, ast.Constant)]
                        if len(known) == len(keys) and known.count(key) == 1:
                            return values[known.index(key)]
                    case rows, ast.Constant(int(position)) if 0 <= position < len(_parts(rows)):
                        return _parts(rows)[position]
            case ast.Call(ast.Attribute(ast.Name("json"), "loads"), [ast.Constant(str(text))], []):
                self._spend(len(text) // 10)
                with suppress(ValueError):
                    return ast.parse(repr(json.loads(text)), mode="eval").body
        return node

    def _items(self, rows: ast.expr) -> list[ast.expr]:
        match rows:
            case ast.Call(ast.Name("enumerate"), [inner, *rest], keywords):
                match [*rest, *(keyword.value for keyword in keywords), ast.Constant(0)][0]:
                    case ast.Constant(int(start)):
                        pairs = zip(count(start), self._items(inner))
                        return [ast.Tuple([ast.Constant(at), item], ast.Load()) for at, item in pairs]
        return _parts(self._resolved(self._filled(rows)))

    def _filled(self, node: ast.expr) -> ast.expr:
        """The expression with the values of loop variables in their places."""
        names, own = set[str](), set[str]()
        for part in self._walk(node):
            if isinstance(part, ast.Name):
                (names if isinstance(part.ctx, ast.Load) else own).add(part.id)
            elif isinstance(part, ast.arg):
                own.add(part.arg)
        values = {name: self._values[name] for name in (names - own) & self._of_loops & self._values.keys()}
        if not values:
            return node
        filled: ast.expr = _Filler(values).visit(copy.deepcopy(node))
        return filled

    def _jumps(self, body: Sequence[ast.stmt]) -> bool:
        return any(isinstance(node, ast.Break | ast.Continue) for item in body for node in self._walk(item))

    def _is_small(self, node: ast.expr) -> bool:
        limit = self._work + _LARGEST_EXPRESSION
        return all(self._work < limit for _ in self._walk(node))

    def _walk(self, code: ast.AST) -> Iterator[ast.AST]:
        for node in ast.walk(code):
            text = node.value if isinstance(node, ast.Constant) else None
            self._spend(1 + len(text) // 10 if isinstance(text, str | bytes) else 1)
            yield node

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise _TooLargeError


class _Filler(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._values.get(node.id, node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        match node.slice:
            case ast.Constant(int(position)) if 0 <= position < len(parts := _parts(node.value)):
                return parts[position]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        spread = ((isinstance(item, ast.Starred) and _parts(item.value)) or [item] for item in node.args)
        node.args = [item for items in spread for item in items]
        return node


def _parts(node: ast.expr) -> list[ast.expr]:
    """The items of a list or a tuple that is written out, or else none."""
    items = node.elts if isinstance(node, ast.List | ast.Tuple) else []
    return [] if any(isinstance(item, ast.Starred) for item in items) else items
