"""For `fmap new`: the ways in which a check could compare a result with the recorded one."""

from __future__ import annotations

from .fixtures import all_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from .fixtures import Fixtures, Page

    Form = dict[str, Any]

_TOLERANCE = 1e-9
_EXACT_DIGITS = 12  # a float with more is taken for the result of rounding


def form(lines: list[str], actual: str, expected: str, *, note: str = "", is_extra: bool = False) -> Form:
    """One way to write a check. An extra form goes beside the call's usual check, not in its place."""
    return {
        "lines": list(lines),
        "actual": actual,
        "expected": expected,
        "is_strict": False,
        "is_extra": is_extra,
        "note": note,
    }


def strictly(forms: Iterable[Form]) -> list[Form]:
    """A strict form asks more than most tests do, for a bug that no other shows."""
    return [item | {"is_strict": True} for item in forms]


def comparisons(
    lines: list[str], actual: str, expected: str, value: Any, usage: dict[str, Any]
) -> Iterator[Form]:
    """`usage` is what the test did with the value, as `rules/usage.py` tells it."""

    def like(*options: str) -> Form:
        return form(lines, actual, f"like({', '.join(filter(None, (expected, *options)))})")

    parts, equal = all_parts(value), form(lines, actual, expected)
    floats = [part for part in parts if type(part) is float]
    usual = _TOLERANCE * any(map(_is_rounded, floats))
    tolerance = _tolerance(max(usual, usage.get("within", 0)), usage.get("margin", 0)) if floats else ""
    is_typed = type(value) in (bool, int, float) and usage.get("type") == type(value).__name__
    yield like(tolerance, "typed=True" * is_typed) if tolerance or is_typed else equal
    yield like()
    yield form(lines, f"({actual}) == {expected}", "True")  # for a stage whose wrong answer varies
    yield from strictly([like(tolerance, "typed=True"), like(tolerance, "typed='exactly'")])
    if tolerance:
        yield from strictly([like(_tolerance(_TOLERANCE, 0)), equal])
    if not any(isinstance(part, (set, frozenset)) for part in parts):  # for the order of keys, or -0.0
        yield from strictly([form(lines, f"repr({actual})", f"repr({expected})")])


def in_any_order(page: Page, actual: str, items: Any, writer: Fixtures, note: str) -> Iterator[Form]:
    if type(items) not in (list, tuple) or len(items) < 2:
        return
    if ordered := _in_their_own_order(items):
        key, (expected,) = "", writer.written([ordered])
    else:
        key = ", key=lambda item: str(recordable(item))"
        expected = f"sorted({writer.written([list(items)])[0]}{key})"
    yield form(page.lines, f"sorted({actual}{key})", expected, note=note)
    yield form(page.lines, f"sorted({actual}{key})", f"like({expected})", note=note)


def _in_their_own_order(items: Any) -> list[Any] | None:
    """None if they have no single order. Sets have none, although they can be sorted."""
    try:
        ordered = sorted(items)
        return ordered if all(a == b or a < b for a, b in zip(ordered, ordered[1:])) else None
    except TypeError:
        return None


def _tolerance(within: float, margin: float) -> str:
    given = {"within": within, "margin": margin}
    return ", ".join(f"{name}={size:g}".replace("e-0", "e-") for name, size in given.items() if size)


def _is_rounded(number: float) -> bool:
    return float(f"{number:.{_EXACT_DIGITS}g}") != number and number == number
