"""Mistakes in f-strings.

Before Python 3.12 their parts have no reliable positions, so each is edited as a tree and written again.
"""

from __future__ import annotations

import ast
import re
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .mutants import Site

_NO_CONVERSION = -1


def change_an_f_string(node: ast.JoinedStr, site: Site) -> Iterator[str]:
    for changed in _changed(node, site, is_a_format=False):
        with suppress(ValueError):  # before Python 3.12, a field cannot hold a backslash
            yield ast.unparse(changed)


def _changed(node: ast.JoinedStr, site: Site, *, is_a_format: bool) -> Iterator[ast.JoinedStr]:
    for at, part in enumerate(node.values):
        before, after = node.values[:at], node.values[at + 1 :]
        yield ast.JoinedStr([*before, *after])
        if isinstance(part, ast.FormattedValue):
            others = _other_fields(part, site)
        else:
            others = _other_formats(part) if is_a_format else _other_texts(part, site)
        yield from (ast.JoinedStr([*before, other, *after]) for other in others)


def _other_fields(field: ast.FormattedValue, site: Site) -> Iterator[ast.expr]:
    value, conversion, form = field.value, field.conversion, field.format_spec
    if conversion != _NO_CONVERSION:
        yield ast.FormattedValue(value, _NO_CONVERSION, form)
    if isinstance(form, ast.JoinedStr):
        for other in _changed(form, site, is_a_format=True):
            yield ast.FormattedValue(value, conversion, other if other.values else None)
    yield from (ast.FormattedValue(other, conversion, form) for other in site.edited_apart(value))


def _other_texts(text: ast.expr, site: Site) -> Iterator[ast.expr]:
    return (other for other in site.edited_apart(text) if isinstance(other, ast.Constant))


def _other_formats(form: ast.expr) -> Iterator[ast.expr]:
    """The format without one of its characters, or with a width or a precision that is off by one."""
    text = ast.literal_eval(form)
    yield from (ast.Constant(text[:at] + text[at + 1 :]) for at in range(len(text)))
    for number in re.finditer("[1-9][0-9]*|0(?![0-9])", text):
        for other in (int(number[0]) + 1, abs(int(number[0]) - 1)):
            yield ast.Constant(f"{text[: number.start()]}{other}{text[number.end() :]}")
