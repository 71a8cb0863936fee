"""Puts new statements in the places of a module's old ones, and new methods in those of a class's."""

from __future__ import annotations

import ast
import builtins
import collections.abc
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from failuremap.grading.replies.chunks import tree_of
from failuremap.syntax.masking import indent_of, with_each_line
from failuremap.syntax.scopes import DEFINITIONS
from failuremap.syntax.statement_splitting import line_span, source_lines
from failuremap.syntax.statements import Statement, bound_by, is_a_future, statements

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LEAVES_A_GAP = re.compile(r"(?im)^\s*\.\.\.|#.*(?:\.\.\.|\u2026|unchanged|the same|as before|rest of)")
_ENOUGH_REPEATS = 3


@dataclass(frozen=True, eq=False)
class Piece:
    """A statement of a module or a class. Its `text` has the comments and the empty lines above it."""

    node: ast.stmt
    text: str
    is_partial: bool = False  # said of a class that was made up around a method

    @cached_property
    def binds(self) -> set[str]:
        if isinstance(self.node, DEFINITIONS):
            return {self.node.name}
        return bound_by(self._statements)

    @cached_property
    def reads_at_once(self) -> set[str]:
        return {name for item in self._statements for name in item.reads_at_once}

    @cached_property
    def reads(self) -> set[str]:
        return {name for item in self._statements for name in item.reads}

    @cached_property
    def dump(self) -> str:
        return ast.dump(self.node)

    @cached_property
    def _statements(self) -> list[Statement]:
        return statements(ast.Module([self.node], []))

    @cached_property
    def _lines(self) -> set[str]:
        return set(map(str.strip, self.text.split("\n"))) - {""}

    @cached_property
    def key(self) -> tuple[str, ...]:
        """The same for two statements of which one can only be meant to replace the other."""
        decorators = [ast.unparse(item) for item in getattr(self.node, "decorator_list", ())]
        match self.node:
            case ast.Expr(ast.Constant()):
                return ("", "text")
            case ast.Assign([ast.Subscript() | ast.Attribute() as place]):
                return ("", ast.unparse(place))
            case ast.FunctionDef(name="_", args=arguments):
                return ("_", *decorators, ast.unparse(arguments))
        if not self.binds or self.is_an_import:
            return ("", self.dump)
        roles = (re.search(r"\.(?:setter|deleter)$|overload$", text) for text in decorators)
        is_again = not isinstance(self.node, DEFINITIONS) and self.binds & self.reads_at_once
        return (" ".join(sorted(self.binds)), "again" if is_again else next(filter(None, roles), [""])[0])

    @property
    def is_an_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_a_sketch(self) -> bool:
        """Whether `...` stands for its body or its value."""
        match self.node:
            case ast.FunctionDef(body=body) | ast.AsyncFunctionDef(body=body):
                return (
                    _is_a_gap(body[-1])
                    and all(isinstance(node, ast.Expr) for node in body[:-1][:1])
                    and len(body) < 3
                )
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                return any(map(_is_a_gap, getattr(value, "elts", [value])))
        return isinstance(self.node, ast.Pass) or _is_a_gap(self.node)

    @cached_property
    def members(self) -> list[Piece]:
        """Those of a class."""
        return self._parted[1]

    @property
    def heading(self) -> str:
        return self._parted[0]

    @cached_property
    def _parted(self) -> tuple[str, list[Piece]]:
        assert isinstance(self.node, ast.ClassDef)
        text = _with_the_margin(self.text, "")
        node = ast.parse(text).body[0]
        assert isinstance(node, ast.ClassDef)
        lines = source_lines(text)
        if lines[node.body[0].lineno - 1].encode()[: node.body[0].col_offset].strip():  # `class A: x = 1`
            return Piece(node, f"{ast.unparse(node)}\n")._parted
        start = line_span(node.body[0]).start
        while not lines[start - 1].strip() or lines[start - 1].lstrip().startswith("#"):
            start -= 1
        return "".join(lines[:start]), _pieces(node.body, lines, start)

    def repeats(self, other: Piece | None) -> bool:
        return other is not None and self.dump == other.dump

    def likeness(self, others: Iterable[Piece]) -> int:
        """How many of its lines they have too."""
        return len(self._lines & {line for other in others for line in other._lines})


@lru_cache(maxsize=8)
def pieces_in(text: str) -> list[Piece] | None:
    """None if the text does not parse."""
    module = tree_of(text)
    return pieces_of(text, module) if module else None


def pieces_of(text: str, module: ast.Module) -> list[Piece]:
    return _pieces(module.body, source_lines(text), 0)


def _pieces(body: Sequence[ast.stmt], lines: Sequence[str], start: int) -> list[Piece]:
    shared = {node for pair in pairwise(body) if pair[0].end_lineno == pair[1].lineno for node in pair}
    found = []
    for node in body:
        if node in shared:
            text = indent_of(lines[node.lineno - 1]) + ast.unparse(node)
        else:
            text = "".join(lines[start : node.end_lineno])
        found.append(Piece(node, text.removesuffix("\n") + "\n"))
        start = node.end_lineno or start
    return found


def _is_a_gap(node: ast.AST) -> bool:
    value = node.value if isinstance(node, ast.Expr) else node
    return isinstance(value, ast.Constant) and value.value is ...


def _margin_of(text: str) -> str:
    return indent_of(next(line for line in text.split("\n") if line.strip()[:1] not in ("", "#")))


def _with_the_margin(text: str, margin: str) -> str:
    own = _margin_of(text)
    if own == margin:
        return text
    return with_each_line(lambda line: margin + line.removeprefix(own) if line.strip() else line, text)


def as_members_of(kind: Piece, methods: Iterable[Piece]) -> Piece:
    """A class of the same name that has only these methods."""
    (name,) = kind.binds
    text = f"class {name}:\n" + "".join(_with_the_margin(method.text, "    ") for method in methods)
    return Piece(ast.parse(text).body[0], text, is_partial=True)


def merged(old: Sequence[Piece], new: Sequence[Piece], original: Sequence[Piece]) -> list[Piece]:
    """The old statements with the new among them. One that only quotes the `original` undoes nothing."""
    result, quoted = list(old), {piece.dump for piece in original}
    margin = _margin_of(old[0].text) if old else ""
    waiting: list[Piece] = []
    latest = None
    for piece in new:
        if piece.is_an_import and not margin:
            _add_an_import(result, piece)
        elif not (before := _replaced_by(piece, result)):
            waiting += [] if piece.is_a_sketch else [piece]
        else:
            place = result.index(before)
            before = _without_what_it_now_inherits(before, piece, new)
            if not (piece.is_a_sketch or piece.dump in quoted):
                result[place] = _in_the_place_of(
                    before, piece, _replaced_by(piece, original) or before, margin
                )
                result = [other for other in result if not _is_left_without_its_property(other, piece)]
            latest = result[place]
            _insert(result, waiting, place, margin)
    _insert(result, waiting, result.index(latest) + 1 if latest in result and latest else len(result), margin)
    return result


def _is_left_without_its_property(old: Piece, new: Piece) -> bool:
    """Whether it is the setter or the deleter of a name that is now made in another way."""
    is_decorated = bool(getattr(new.node, "decorator_list", ()))
    return old.key[0] == new.key[0] and old.key[1].startswith(".") and not is_decorated


def _replaced_by(piece: Piece, among: Sequence[Piece]) -> Piece | None:
    return max(
        (old for old in among if old.key == piece.key), key=lambda old: piece.likeness([old]), default=None
    )


def _without_what_it_now_inherits(old: Piece, new: Piece, reply: Sequence[Piece]) -> Piece:
    """A member that a class leaves out does not stay if a new base has it.

    A base from the library counts only for a class that is written anew, with its `__init__`.
    """
    if not (isinstance(old.node, ast.ClassDef) and isinstance(new.node, ast.ClassDef)):
        return old
    before, after = (
        {ast.unparse(base).rpartition(".")[2] for base in node.bases} for node in (old.node, new.node)
    )
    bases = [
        piece for piece in reply if isinstance(piece.node, ast.ClassDef) and piece.binds & after - before
    ]
    inherited = {name for base in bases for member in base.members for name in member.binds}
    for base in after - before if any("__init__" in piece.binds for piece in new.members) else ():
        kinds = (getattr(module, base, object) for module in (builtins, collections, collections.abc))
        inherited.update(name for kind in kinds for name in {*dir(kind)} - {*dir(object)})
    kept = [member for member in old.members if member.binds.isdisjoint(inherited)]
    if len(kept) == len(old.members):
        return old
    text = old.heading + ("".join(member.text for member in kept) or "    ...\n")
    return Piece(ast.parse(text).body[0], text)


def _add_an_import(result: list[Piece], piece: Piece) -> None:
    """After the imports at the top; or after another that sets the same name, so that it wins."""
    if any(other.key == piece.key for other in result):
        return
    heads = (at for at, other in enumerate(result) if not (other.is_an_import or other.key[1] == "text"))
    rivals = [at + 1 for at, other in enumerate(result) if other.is_an_import and other.binds & piece.binds]
    place = max([next(heads, len(result)), *rivals])
    if is_a_future(piece.node):
        place = int(bool(result) and result[0].key[1] == "text")
    result.insert(place, Piece(piece.node, f"{ast.unparse(piece.node)}\n"))


def _insert(result: list[Piece], waiting: list[Piece], place: int, margin: str) -> None:
    """Move the waiting statements to this place, or later if they need what is set there."""
    for piece in waiting:
        needs = piece.reads_at_once | piece.binds
        own = max([place, *(at + 1 for at, other in enumerate(result) if other.binds & needs)])
        text = "\n" * isinstance(piece.node, DEFINITIONS) + piece.text.lstrip("\n")
        result.insert(own, Piece(piece.node, _with_the_margin(text, margin)))
        place += own == place
    waiting.clear()


def _in_the_place_of(old: Piece, new: Piece, original: Piece, margin: str) -> Piece:
    text = new.text
    if all(isinstance(piece.node, ast.ClassDef) for piece in (old, new, original)):
        text = _merged_class(old, new, original)
    gap = old.text[: len(old.text) - len(old.text.lstrip("\n"))]
    node = new.node if text is new.text else ast.parse(text).body[0]
    return Piece(node, gap + _with_the_margin(text.lstrip("\n"), margin))


def _merged_class(old: Piece, new: Piece, original: Piece) -> str:
    """A member that the reply leaves out stays. But a whole class has only its own special ones."""
    assert isinstance(new.node, ast.ClassDef)
    has_a_heading = new.node.bases or new.node.keywords or new.node.decorator_list
    if new.is_partial or not _is_whole(new, old):
        members = merged(old.members, new.members, original.members)
        return (new if has_a_heading else old).heading + "".join(piece.text for piece in members)
    given = {name for piece in new.members for name in piece.binds}
    needs = {name for piece in new.members for name in piece.reads_at_once}
    left_out = [
        piece for piece in old.members if piece.binds and not piece.binds & given and not _is_special(piece)
    ]
    first, last = (
        [item for item in left_out if bool(item.binds & needs) is early] for early in (True, False)
    )
    margin = _margin_of(new.members[0].text)
    heading = new.heading if has_a_heading or "__init__" in given else old.heading
    return heading + "".join(_with_the_margin(item.text, margin) for item in [*first, *new.members, *last])


def _is_whole(new: Piece, old: Piece) -> bool:
    """Whether it has every public method, and every special one or else several that it does not change."""
    given = {piece.key: piece for piece in new.members}
    methods = [piece for piece in old.members if isinstance(piece.node, FUNCTIONS)]
    lacking = [piece for piece in methods if piece.key not in given]
    if any(piece.is_a_sketch for piece in new.members) or any(piece.key[0][0] != "_" for piece in lacking):
        return False
    if not methods:
        return {piece.key for piece in old.members if piece.binds} <= given.keys()
    repeats = sum(piece.repeats(given.get(piece.key)) for piece in methods)
    return not any(map(_is_special, lacking)) or (
        repeats >= _ENOUGH_REPEATS and not _LEAVES_A_GAP.search(new.text)
    )


def _is_special(piece: Piece) -> bool:
    return all(name.startswith("__") and name.endswith("__") for name in piece.binds)
