"""Escaping a record's text, so that it cannot act as markup or commands in a terminal, a file or CI."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

# Controls, line separators, marks that reorder text, lone surrogates, and what else XML forbids.
_ACTIVE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# A runner reads `::` at the start of a line, and `##[` or Azure's `##vso[` anywhere, as a command.
_OPENING_COLON = re.compile(r"^((?:[^\S\n]|\ufeff|\x1b\[[0-9;]*m)*):(?=:)", re.MULTILINE)
_OPENING_BRACKET = re.compile(r"(?:(?<=##)|(?<=##vso))\[")
# What could start markup, a link, a mention, an emoji or a formula.
_ACTIVE_IN_MARKDOWN = re.compile(r"[&<>\\`*_~\[\]|$#@!]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def inert(text: object) -> str:
    """One line, with each character that a terminal would act on written as Python would escape it."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def inert_lines(text: object) -> list[str]:
    """The text as `inert` lines, split where Python's parser splits, so no line of code hides in another."""
    return [inert(line.expandtabs()) for line in re.split(r"\r\n|\r|\n", str(text).rstrip("\r\n"))]


def as_markdown_code(text: str) -> str:
    return f"<code>{_ACTIVE_IN_MARKDOWN.sub(lambda match: f'&#{ord(match[0])};', inert(text))}</code>"


def fenced(lines: Iterable[str], language: str) -> str:
    """The lines as a Markdown code block, with a fence longer than any run of backticks in them."""
    text = "\n".join(lines)
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}{language}\n{text}\n{fence}"


def no_commands(lines: str) -> str:
    """Escape whatever a CI runner would read as a command.

    Call it on the text exactly as it will be printed, since `::` matters only at the start of a line.
    """
    return _escaped_commands(lines, colon=r"\1\\:", bracket=r"\\[")


def no_commands_in_xml(markup: str) -> str:
    return _escaped_commands(markup, colon=r"\1&#58;", bracket="&#91;")


def json_text(value: object, indent: int | None = None) -> str:
    """JSON that is safe in a CI log. It is ASCII, so it reads the same in any locale.

    Only `##[` needs escaping, because no line of JSON can start with a colon.
    """
    return _escaped_commands(json.dumps(value, indent=indent), colon=r"\g<0>", bracket=r"\\u005b")


def _escaped_commands(text: str, *, colon: str, bracket: str) -> str:
    if "::" in text:
        text = _OPENING_COLON.sub(colon, text)
    return _OPENING_BRACKET.sub(bracket, text) if "##" in text else text
