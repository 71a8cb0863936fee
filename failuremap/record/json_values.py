"""JSON values as records hold them: their limits, their equality and how they are quoted."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from itertools import compress, count
from operator import ne
from typing import Any

MAX_DEPTH = 200
MAX_DIGITS = 20_000


class _Missing:
    def __repr__(self) -> str:
        return "(missing)"

    def __reduce__(self) -> str:
        return "MISSING"  # so that it is the same object in another process


MISSING: Any = _Missing()


def allow_long_integers() -> None:
    """Raise Python's process-wide limit on digits to ours. `json` and `repr` take no limit of their own."""
    if 0 < sys.get_int_max_str_digits() < MAX_DIGITS:
        sys.set_int_max_str_digits(MAX_DIGITS)


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)  # the members of every list and dict in it, in one call
        if not level:
            return False
    return any(type(member) in (dict, list) for member in level)


def same(left: Any, right: Any) -> bool:
    """Equality by JSON type: `true` is not `1`, `1.0` is `1`, and NaN is NaN."""
    kind = type(left)
    if kind is not type(right):
        return {kind, type(right)} == {int, float} and bool(left == right)
    if kind is list:
        return len(left) == len(right) and all(map(same, left, right))
    if kind is dict:
        return left.keys() == right.keys() and all(same(item, right[key]) for key, item in left.items())
    return bool(left == right or (left != left and right != right))


def pointer(*steps: str | int) -> str:
    """The JSON pointer (RFC 6901) that takes these steps from the top of a record."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def literal(value: Any) -> str:
    """A value as Python writes it, with keys sorted so that equal values read the same."""
    return repr(_with_sorted_keys(value))


def _with_sorted_keys(value: Any) -> Any:
    if type(value) is dict:
        return {key: _with_sorted_keys(value[key]) for key in sorted(value)}
    if type(value) is list:
        return [_with_sorted_keys(item) for item in value]
    return value


def brief(value: Any, width: int = 60) -> str:
    return _excerpt(literal(value), 0, width)


def contrast(left: Any, right: Any, width: int) -> tuple[str, str]:
    """Two values as literals. Long ones are cut to the part where they first differ."""
    texts = literal(left), literal(right)
    shared = common_start(*texts)
    start = max(0, min(shared - width // 3, max(map(len, texts)) - width))
    return _excerpt(texts[0], start, width), _excerpt(texts[1], start, width)


def common_start(left: Sequence[Any], right: Sequence[Any]) -> int:
    """How many items are the same at the start of both."""
    return next(compress(count(), map(ne, left, right)), min(len(left), len(right)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def shortened(text: str, width: int) -> str:
    return _excerpt(text, 0, width)


def _excerpt(text: str, start: int, width: int) -> str:
    end = start + width
    return ("..." if start else "") + text[start:end] + ("..." if end < len(text) else "")
