"""Telling whether two scripts are the same, apart from names, comments, layout and `N`.

`shape` decides that, but must parse the script. Scripts with the same shape also have the same `sketch`,
which is far cheaper, so a corpus is searched by sketch first.
"""

from __future__ import annotations

import ast
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from failuremap.syntax.statements import DEFINITIONS, parsed

# Atomic groups, since possessive ones match wrongly before Python 3.11.5.
_STRING = r"QQQ[^Q\\]*+(?>(?:(?:\\.|Q(?!QQ))[^Q\\]*+)*)(?:QQQ)?|Q[^Q\\\n]*+(?>(?:\\.[^Q\\\n]*+)*)Q?"
_STRINGS = "|".join(_STRING.replace("Q", quote) for quote in "'\"")
_N, _EXPONENT = r"N(?<![^\n]N) *+= *+[0-9]++", r"[-+](?<=[0-9.][eE].)[0-9]++"
_NOT_SKETCHED = re.compile(rf"{_STRINGS}|#[^\r\n]*+|{_N}|{_EXPONENT}".encode(), re.DOTALL)
_WORDS_APART = re.sub(rb"[^\w.\x80-\xff]", b" ", bytes(range(256)))
_ALL_BUT_OPERATORS = bytes(set(range(256)).difference(b"*/%&|^<>[]{}:"))
_SPANNING_LINES = (b'"""', b"'''", b"\\\n", b"\\\r")
_BEFORE_A_STATEMENT = re.compile(rb"\n(?=\w)")
_LARGEST_CACHED = 1 << 16

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NAMING_FIELDS = ("name", "rest", "arg", "id")


def sketch(source: str) -> int:
    """A quick hash of a script's operators and whole numbers. It is valid only within this process."""
    content = source.encode("utf-8", "surrogatepass")
    # Stages and variants share most statements, so each is cached. Splitting is safe only past `cut`, where
    # no string spans lines.
    cut = max(map(content.rfind, _SPANNING_LINES)) + 3
    first, *others = _BEFORE_A_STATEMENT.split(content[cut:])
    pieces = [content[:cut] + first, *others]
    parts = map(_cached_marks, pieces) if len(content) < _LARGEST_CACHED else [_marks(content)]
    operators, numbers = zip(*parts, strict=True)
    return hash((b"".join(operators), frozenset().union(*numbers)))


def _marks(content: bytes) -> tuple[bytes, frozenset[int]]:
    code = _NOT_SKETCHED.sub(b" ", content)
    numbers = frozenset(filter(None, map(_whole_number, set(code.translate(_WORDS_APART).split()))))
    return code.translate(None, _ALL_BUT_OPERATORS), numbers


_cached_marks = lru_cache(maxsize=512)(_marks)


@lru_cache(maxsize=4096)
def _whole_number(word: bytes) -> int | None:
    """The value of a word that is an integer above 9, or None. A smaller one may be the value of `N`."""
    try:
        return value if word[:1].isdigit() and (value := int(word, 0)) > 9 else None
    except ValueError:
        return None


@lru_cache(maxsize=16)
def shape(source: str) -> str:
    """A digest of the script's outline. If this Python cannot parse it, a digest of its exact text."""
    content = source.encode("utf-8", "surrogatepass")
    try:
        content = ascii(list(_Outline(parsed(content)).words())).encode()
    except (SyntaxError, RecursionError, ValueError):
        content = b"unparsed " + content
    return hashlib.sha256(content).hexdigest()[:24]


@dataclass(slots=True, eq=False)
class _Scope:
    outer: _Scope | None = None
    bound: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)  # global or nonlocal

    def home_of(self, name: str) -> _Scope | None:
        if name in self.bound and not (self.outer and name in self.declared):
            return self
        return self.outer.home_of(name) if self.outer else None


class _Outline:
    """A syntax tree as a list of words, with a number in place of each name that the script defines."""

    def __init__(self, module: ast.Module) -> None:
        self._parts: list[str | tuple[_Scope, str]] = []
        self._top = _Scope()
        # Shared by all classes, since `x.name` does not say which class `x` has.
        self._members = _Scope(self._top)
        self._functions = {node.name for node in ast.walk(module) if isinstance(node, DEFINITIONS)}
        for statement in module.body:
            match statement:
                case ast.Assign([ast.Name("N")], ast.Constant(int()) as n):
                    n.value = 1
        self._add(module.body, self._top)

    def words(self) -> Iterator[str | int]:
        numbers: dict[tuple[_Scope, str], int] = {}
        for part in self._parts:
            if isinstance(part, str):
                yield part
            elif home := part[0].home_of(part[1]):
                yield numbers.setdefault((home, part[1]), len(numbers))
            else:
                yield part[1]

    def _name(self, name: str, scope: _Scope, *, binds: bool) -> None:
        if binds:
            scope.bound.add(name)
        self._parts.append((scope, name))

    def _add(self, node: object, scope: _Scope) -> None:
        match node:
            case ast.Expr(ast.Constant(str())):
                pass  # docstrings are ignored, like comments
            case ast.Constant(value):
                self._parts.append(ascii(value))
            case list():
                for item in node:
                    self._add(item, scope)
                self._parts.append(";")
            case ast.Attribute(value, name, context):
                self._add([value], scope)
                self._name(f".{name}", self._members, binds=isinstance(context, ast.Store))
            case ast.Global(names) | ast.Nonlocal(names):
                scope.declared.update(names)
            case ast.alias(name, own_name):
                self._parts.append(name)
                self._name(own_name or name.partition(".")[0], scope, binds=True)
            case ast.Call(function, arguments, keywords):
                is_own = isinstance(function, ast.Name) and function.id in self._functions
                self._parts += ["Call", *("=" if is_own else f"{item.arg}=" for item in keywords)]
                self._add([function, arguments, [item.value for item in keywords]], scope)
            case ast.AST():
                self._add_fields(node, scope)
            case _:
                self._parts.append(ascii(node))

    def _add_fields(self, node: ast.AST, scope: _Scope) -> None:
        self._parts.append(type(node).__name__)
        inner = scope
        if isinstance(node, _FUNCTIONS):
            self._add([node.args.defaults, node.args.kw_defaults], scope)
            node.args.defaults, node.args.kw_defaults = [], []
        elif isinstance(node, _COMPREHENSIONS):
            self._add(node.generators[0].iter, scope)
            node.generators[0].iter = ast.Constant(None)
        if isinstance(node, _FUNCTIONS + _COMPREHENSIONS):
            inner = _Scope(scope.outer if scope is self._members else scope)
        elif isinstance(node, ast.ClassDef):
            inner = self._members
        for key, value in ast.iter_fields(node):
            if key in _NAMING_FIELDS and isinstance(value, str):
                binds = not isinstance(getattr(node, "ctx", None), ast.Load)
                is_member = scope is self._members and (binds or f".{value}" in scope.bound)
                self._name(f".{value}" if is_member else value, scope, binds=binds)
            else:
                self._add(value, scope if key in ("decorator_list", "bases", "returns") else inner)
