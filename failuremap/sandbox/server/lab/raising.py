"""Mistakes in which exceptions a program raises, and in which it catches."""

from __future__ import annotations

import ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .mutants import Site

# None is a subclass of its key, since to raise one would be no mistake.
_MISTAKEN_FOR = {
    "ValueError": "TypeError",
    "TypeError": "ValueError",
    "KeyError": "IndexError",
    "IndexError": "KeyError",
}


def raise_another_class(node: ast.Raise, site: Site) -> Iterator[str]:
    raised = getattr(node.exc, "func", node.exc)
    if raised is not None and site.bare(raised) != "BaseException":
        for other in filter(None, (_MISTAKEN_FOR.get(site.bare(raised)), "Exception")):
            yield site.with_a_part(node, raised, other)


def catch_other_classes(node: ast.expr, site: Site) -> Iterator[str]:
    """Catch nothing, everything, or only one of the classes that a general one stands for."""
    if site.field == "type":
        yield from ("()", "Exception")
        if site.bare(node) in ("Exception", "BaseException", "LookupError"):
            yield from _MISTAKEN_FOR


def narrow_a_bare_except(node: ast.ExceptHandler, site: Site) -> Iterator[str]:
    if node.type is None:
        yield from (site.bare(node).replace("except", f"except {kind}", 1) for kind in ("()", *_MISTAKEN_FOR))
