"""Which file and which class each statement of a reply is for. A demonstration is for none."""

from __future__ import annotations

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from failuremap.grading.replies.answer_needs import is_for_show
from failuremap.grading.replies.chunks import Chunk
from failuremap.grading.replies.merging import FUNCTIONS, Piece, as_members_of, pieces_in
from failuremap.syntax.scopes import DEFINITIONS
from failuremap.syntax.statements import changed_in

_OF_A_DEMONSTRATION = re.compile(r"_?(?:[Tt]est|main$|demo)")
_MOST_PIECES = 2_000
_A_TARGET, _A_HINT = 2, 3  # each counts for so many lines that a method shares with an old one


class _Placed(NamedTuple):
    """`path` is None for a statement that replaces nothing."""

    path: str | None
    piece: Piece


class Placing:
    """`homes` are the files that hold the targets. `withheld` are the names of a script's checks."""

    def __init__(
        self,
        files: Mapping[str, str],
        homes: Sequence[str],
        targets: Collection[str],
        withheld: Collection[str],
        said: str,
    ) -> None:
        self._files, self._homes, self._said = files, homes, said
        self._targets, self._withheld = targets, withheld
        self._at_home = [_Placed(path, piece) for path in homes for piece in self._own(path)]
        self._classes = [item for item in self._at_home if isinstance(item.piece.node, ast.ClassDef)]
        self._imported = {name for _, piece in self._at_home if piece.is_an_import for name in piece.binds}
        self._read: set[str] = set()  # by the reply
        self._latest_class: _Placed | None = None
        self._setters: dict[str, list[_Placed]] = {}

    def by_file(self, pieces: Sequence[Piece]) -> dict[str, list[Piece]]:
        """The statements for each file, in the reply's order, with each method in a class."""
        pieces = [part for piece in pieces[-_MOST_PIECES:] for part in (piece, *self._as_targets(piece))]
        self._read = {name for piece in pieces for name in piece.reads - piece.binds}
        placed = list(map(self._placed, pieces))
        paths = list(dict.fromkeys(path for path, _ in placed if path is not None))
        if not paths and any(
            piece.binds.intersection(self._targets) for _, piece in placed if _defines(piece)
        ):
            paths = list(self._homes[:1])
        return {path: self._with_what_they_need(path, placed, is_first=path == paths[0]) for path in paths}

    def _as_targets(self, piece: Piece) -> list[Piece]:
        """An assignment for each target that the statement imports from the library."""
        match piece.node:
            case ast.ImportFrom(str(module), aliases, 0) if (
                module.partition(".")[0] in sys.stdlib_module_names
            ):
                if not any(piece.repeats(old) for _, old in self._at_home):
                    names = {alias.asname or alias.name: alias.name for alias in aliases}
                    text = "".join(
                        f"{target} = __import__({module!r}, fromlist=['*']).{name}\n"
                        for target, name in names.items()
                        if target in self._targets
                    )
                    return pieces_in(text) or []
        return []

    def _own(self, path: str) -> list[Piece]:
        return pieces_in(self._files[path]) or []

    def _placed(self, piece: Piece) -> _Placed:
        if piece.is_an_import or _is_for_show(piece):
            return _Placed(None, piece)
        olds = [
            old for name in sorted(piece.binds or changed_in(piece.node)) for old in self._setters_of(name)
        ]
        if kind := self._class_for(piece, is_a_function=bool(olds)):
            self._latest_class = kind
            return _Placed(kind.path, as_members_of(kind.piece, [piece]))
        best = max(
            olds, key=lambda old: (piece.likeness([old.piece]), str(old.path) in self._said), default=None
        )
        return _Placed(best and best.path, piece)

    def _setters_of(self, name: str) -> list[_Placed]:
        """A new helper may have a name that another file has too. That file counts only if it is named."""
        if name not in self._setters:
            pattern = re.compile(rf"(?m)^\s*(?:(?:async +)?def +|class +)?{name}\b")
            is_a_helper = name in self._read and name not in self._imported
            named = (path for path in self._files if not is_a_helper or path in self._said)
            paths = dict.fromkeys(
                [*self._homes, *(path for path in named if pattern.search(self._files[path]))]
            )
            self._setters[name] = [
                _Placed(path, piece)
                for path in paths
                for piece in self._own(path)
                if name in piece.binds and not piece.is_an_import
            ]
        return self._setters[name]

    def _class_for(self, piece: Piece, *, is_a_function: bool) -> _Placed | None:
        """The class for a method that stands alone. `is_a_function` if a module has one of its name."""
        if not isinstance(node := piece.node, FUNCTIONS):
            return None
        first = next((item.arg for item in (*node.args.posonlyargs, *node.args.args)), "")
        is_a_method = first in ("self", "cls") or "staticmethod" in map(ast.unparse, node.decorator_list)
        may_be_new = is_a_method and not (
            is_a_function or node.name in self._read or _OF_A_DEMONSTRATION.match(node.name)
        )
        named = re.findall(rf"\b(\w++)\.{node.name}\b(?!\(self,)", self._said)
        scores = {}
        for kind in self._classes if is_a_method or not is_a_function else ():
            name = kind.piece.key[0]
            olds = [old for old in kind.piece.members if node.name in old.binds]
            is_a_target = name in self._targets
            is_named = name in named
            if (olds and (is_a_method or is_a_target)) or (may_be_new and (is_a_target or is_named)):
                is_derived = bool(getattr(kind.piece.node, "bases", ()))
                hints = (is_derived and "super" in piece.reads) + is_named
                score = piece.likeness(olds) + _A_TARGET * is_a_target + _A_HINT * hints + bool(olds) / 2
                scores[kind] = score, kind == self._latest_class, name in self._said, is_derived
        return max(scores, key=scores.__getitem__, default=None)

    def _with_what_they_need(self, path: str, placed: Sequence[_Placed], *, is_first: bool) -> list[Piece]:
        own, new = self._own(path), [piece for home, piece in placed if home is None]
        kept = {piece for home, piece in placed if home == path}
        kept.update(piece for piece in new if is_first and self._is_wanted_anyway(piece))
        defined = {name for piece in own for name in piece.binds}
        offered = defaultdict(list)
        for piece in new:
            for name in self._names_offered_by(piece, defined):
                offered[name].append(piece)
        names = {"*", "annotations"}.union(*(piece.reads for piece in (*kept, *own)))
        while ready := [piece for name in names & offered.keys() for piece in offered.pop(name)]:
            kept.update(ready)
            names.update(*(piece.reads for piece in ready))
        return [piece for _, piece in placed if piece in kept]

    def _is_wanted_anyway(self, piece: Piece) -> bool:
        """A new definition may be one that the checks ask for, or may register itself."""
        if not piece.binds.isdisjoint(self._targets):
            return _defines(piece)
        is_a_definition = isinstance(piece.node, DEFINITIONS)
        return is_a_definition and not (
            _OF_A_DEMONSTRATION.match(piece.key[0]) or piece.key[0] in self._withheld
        )

    def _names_offered_by(self, piece: Piece, defined: set[str]) -> Iterable[str]:
        """A new statement is added if the code uses one of these."""
        if not isinstance(node := piece.node, ast.Import | ast.ImportFrom):
            is_a_check = not piece.reads_at_once.intersection(self._withheld).isdisjoint(
                ["check", "observations"]
            )
            return () if is_a_check or _is_for_show(piece) else piece.binds or changed_in(node)
        names = piece.binds | {alias.name for alias in node.names if alias.name == "*"}
        package = (
            ""
            if getattr(node, "level", 0)
            else (getattr(node, "module", "") or node.names[0].name).partition(".")[0]
        )
        if package in sys.stdlib_module_names and not any(piece.repeats(old) for _, old in self._at_home):
            return names  # it may be meant to replace another
        is_known = package in ("", *sys.stdlib_module_names) or any(
            package in re.split("[/.]", path) for path in self._files
        )
        return names - defined - {"*"} if is_known else ()


def _defines(piece: Piece) -> bool:
    return not (piece.is_an_import or _is_for_show(piece))


def _is_for_show(piece: Piece) -> bool:
    return not isinstance(piece.node, DEFINITIONS) and is_for_show(Chunk(piece.text.lstrip("\n")))
