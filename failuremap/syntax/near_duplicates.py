"""Telling whether two scripts are the same, apart from names, comments, layout and `N`.

`shape` decides that, but must parse the script. Scripts with the same shape also have the same `sketch`,
which is far cheaper, so a corpus is searched by sketch first.
"""

from __future__ import annotations

import ast
import hashlib
import re
from functools import lru_cache

from failuremap.syntax.parsing import parsed
from failuremap.syntax.scopes import DEFINITIONS, Kind, Names, Role, Scope, bound_name
from failuremap.syntax.statement_splitting import rough_pieces

# Atomic groups, since possessive ones match wrongly before Python 3.11.5.
_STRING = r"QQQ[^Q\\]*+(?>(?:(?:\\.|Q(?!QQ))[^Q\\]*+)*)(?:QQQ)?|Q[^Q\\\n]*+(?>(?:\\.[^Q\\\n]*+)*)Q?"
_STRINGS = "|".join(_STRING.replace("Q", quote) for quote in "'\"")
_N, _EXPONENT = r"N(?<![^\n]N) *+= *+[0-9]++", r"[-+](?<=[0-9.][eE].)[0-9]++"
_NOT_SKETCHED = re.compile(rf"{_STRINGS}|#[^\r\n]*+|{_N}|{_EXPONENT}".encode(), re.DOTALL)
_WORDS_APART = re.sub(rb"[^\w.\x80-\xff]", b" ", bytes(range(256)))
_ALL_BUT_OPERATORS = bytes(set(range(256)).difference(b"*/%&|^<>[]{}:"))
_SPANNING_LINES = (b'"""', b"'''", b"\\\n", b"\\\r")
_LARGEST_CACHED = 1 << 16

_NAMING_FIELDS = ("name", "rest", "arg", "id")


def sketch(source: str) -> int:
    """A quick hash of a script's operators and whole numbers. It is valid only within this process."""
    content = source.encode("utf-8", "surrogatepass")
    # Stages and variants share most statements, so each is cached. Splitting is safe only past `cut`, where
    # no string spans lines.
    cut = max(map(content.rfind, _SPANNING_LINES)) + 3
    first, *others = rough_pieces(content[cut:])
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
        content = ascii(_Outline(parsed(content)).words).encode()
    except (SyntaxError, RecursionError, ValueError):
        content = b"unparsed " + content
    return hashlib.sha256(content).hexdigest()[:24]


class _Outline:
    """A syntax tree as a list of `words`, with a number in place of each name that the script defines."""

    def __init__(self, module: ast.Module) -> None:
        names = Names(module)
        # All classes share their members, as `None`, since `x.name` does not say which class `x` has.
        self._homes = {
            item.node: None if (home := item.home).kind is Kind.CLASS else home for item in names.mentions
        }
        bindings = (item for item in names.mentions if item.role not in (Role.READS, Role.DECLARES))
        self._defined = {(self._homes[item.node], item.name) for item in bindings}
        self._defined |= {(None, node.attr) for node in names.attributes if isinstance(node.ctx, ast.Store)}
        self._functions = {item.name for item in names.mentions if isinstance(item.node, DEFINITIONS)}
        self._numbers: dict[tuple[Scope | None, str], int] = {}
        for statement in module.body:
            match statement:
                case ast.Assign([ast.Name("N")], ast.Constant(int()) as n):
                    n.value = 1
        self.words: list[str | int] = []
        self._add(module.body)

    def _add(self, node: object) -> None:
        match node:
            case ast.Expr(ast.Constant(str())) | ast.Global() | ast.Nonlocal():
                pass  # a docstring is like a comment, and a declaration shows in the numbers
            case ast.Constant(value):
                self.words.append(ascii(value))
            case list():
                for item in node:
                    self._add(item)
                self.words.append(";")
            case ast.Attribute(value, name):
                self.words.append("Attribute")
                self._add(value)
                self._add_name(None, name)
            case ast.alias(name):
                self.words.append(name)
                self._add_name(self._homes.get(node), bound_name(node))
            case ast.Call(function, arguments, keywords):
                is_own = isinstance(function, ast.Name) and function.id in self._functions
                self.words += ["Call", *("=" if is_own else f"{item.arg}=" for item in keywords)]
                self._add([function, arguments, [item.value for item in keywords]])
            case ast.AST():
                self.words.append(type(node).__name__)
                for key, value in ast.iter_fields(node):
                    if key in _NAMING_FIELDS and isinstance(value, str):
                        self._add_name(self._homes.get(node), value)
                    else:
                        self._add(value)
            case _:
                self.words.append(ascii(node))

    def _add_name(self, home: Scope | None, name: str) -> None:
        is_own = (home, name) in self._defined
        self.words.append(self._numbers.setdefault((home, name), len(self._numbers)) if is_own else name)
