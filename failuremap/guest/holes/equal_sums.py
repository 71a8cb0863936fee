"""Mutants that write one sum in different ways, as `(y - 1) + 1`, `y - 0` and `y` do.

They act alike for as long as each term is an `int`. So one is run with its terms watched, and if that holds,
it has answered for the others.
"""

from __future__ import annotations

import ast
import builtins
from collections import Counter

from ..mutation.step_meter import call_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_HOOK = "__fmap_term__"


class EqualSums:
    def __init__(self, reference: str, mutants: Iterable[str]) -> None:
        self._reference = ast.parse(reference)
        self._keys = {mutant: self._edited_sum(ast.parse(mutant))[0] for mutant in mutants}
        self._counts = Counter(filter(None, self._keys.values()))
        self._unproven: set[Any] = set()
        self._are_ints = True
        vars(builtins)[_HOOK] = self._note

    def watched(self, mutant: str) -> ast.Module:
        """The tree to run for this mutant, which is the one under watch until the next is asked for."""
        tree, self._are_ints = ast.parse(mutant), True
        if self._counts[self._keys[mutant]] > 1:
            _Watching(self._edited_sum(tree)[1]).visit(tree)
        return tree

    def note_as_unproven(self, mutant: str) -> None:
        """Say that the mutant under watch has been through every call."""
        if self._are_ints and self._keys[mutant]:
            self._unproven.add(self._keys[mutant])

    def is_unproven(self, mutant: str) -> bool:
        return self._keys[mutant] in self._unproven

    def _note(self, term: Any) -> Any:
        if type(term) is not int:
            self._are_ints = False
        return term

    def _edited_sum(self, mutant: ast.AST) -> tuple[Any, list[ast.expr]]:
        """If all of the edit is in a sum: a key that equal sums share, and the terms that vary."""
        old: Any = self._reference
        new: Any = mutant
        while not (_is_a_sum(old) or _is_a_sum(new)):
            pairs = [pair for pair in zip(_parts_of(old), _parts_of(new)) if _text(pair[0]) != _text(pair[1])]
            is_within = type(old) is type(new) and len(_parts_of(old)) == len(_parts_of(new))
            if not is_within or len(pairs) != 1:
                return None, []
            ((old, new),) = pairs
        if not isinstance(new, ast.expr):
            return None, []
        terms = list(_terms(new, 1))
        others = [(sign, term) for sign, term in terms if not _is_an_int(term)]
        constant = sum(sign * term.value for sign, term in terms if _is_an_int(term))
        key = id(old), constant, *((sign, ast.dump(term)) for sign, term in others)
        return key, [term for _, term in others]


class _Watching(ast.NodeTransformer):
    def __init__(self, terms: list[ast.expr]) -> None:
        self._terms = terms

    def visit(self, node: Any) -> Any:
        return call_of(_HOOK, node) if node in self._terms else self.generic_visit(node)


def _parts_of(part: Any) -> list[Any]:
    if isinstance(part, ast.AST):
        return [value for _, value in ast.iter_fields(part)]
    return part if type(part) is list else []


def _text(part: Any) -> Any:
    if type(part) is list:
        return list(map(_text, part))
    return ast.dump(part) if isinstance(part, ast.AST) else repr(part)


def _is_a_sum(node: Any) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub))


def _is_an_int(node: Any) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is int


def _terms(node: Any, sign: int) -> Iterator[tuple[int, Any]]:
    """Each term with its sign, in the order in which they are evaluated."""
    is_a_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
    if _is_a_sum(node):
        yield from _terms(node.left, sign)
        yield from _terms(node.right, sign if isinstance(node.op, ast.Add) else -sign)
    elif is_a_product and _is_an_int(node.right) and node.right.value == 1:
        yield from _terms(node.left, sign)
    else:
        yield sign, node
