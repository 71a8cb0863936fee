"""Mistakes in the patterns of a `match` statement. Python 3.9 has none, so there these are given no node."""

from __future__ import annotations

import ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .mutants import Site

PATTERNS: Any = getattr(ast, "pattern", ())


def drop_a_case(node: ast.pattern, site: Site) -> Iterator[str]:
    if _is_an_unguarded_case(site):
        yield f"{site.bare(node)} if False"


def narrow_a_pattern(node: ast.pattern, site: Site) -> Iterator[str]:
    """Drop an alternative, or the star of a sequence."""
    if isinstance(node, ast.MatchOr):
        for dropped in node.patterns:
            yield ast.unparse(ast.MatchOr([item for item in node.patterns if item is not dropped]))
    elif isinstance(node, ast.MatchSequence) and _has_a_star(node):
        yield ast.unparse(
            ast.MatchSequence([item for item in node.patterns if not isinstance(item, ast.MatchStar)])
        )


def widen_a_pattern(node: ast.pattern, site: Site) -> Iterator[str]:
    """Leave out one thing that a pattern asks of its subject."""
    if isinstance(node, (ast.MatchAs, ast.MatchStar)):
        return
    guard = " if True" if _is_an_unguarded_case(site) else ""  # or the later cases would not compile
    if not isinstance(site.parent, ast.MatchOr):
        yield f"_{guard}"
    if isinstance(node, ast.MatchClass) and len(node.patterns) == 1:
        yield f"({site.bare(node.patterns[0])}){guard}"  # `n` for `int(n)`
    elif isinstance(node, ast.MatchSequence) and not _has_a_star(node):
        yield ast.unparse(ast.MatchSequence([*node.patterns, ast.MatchStar(None)]))
    elif isinstance(node, ast.MatchMapping):
        for at in range(len(node.keys)):
            keys, patterns = node.keys[:], node.patterns[:]
            del keys[at], patterns[at]
            yield ast.unparse(ast.MatchMapping(keys, patterns, node.rest))


def add_an_alternative(node: ast.pattern, site: Site) -> Iterator[str]:
    if isinstance(node, ast.MatchValue) and isinstance(node.value, ast.Constant):
        kind = type(node.value.value)
        yield from (f"{site.bare(node)} | {word!r}" for word in site.constants if type(word) is kind)


def _is_an_unguarded_case(site: Site) -> bool:
    return isinstance(site.parent, ast.match_case) and site.parent.guard is None


def _has_a_star(node: ast.MatchSequence) -> bool:
    return any(isinstance(item, ast.MatchStar) for item in node.patterns)
