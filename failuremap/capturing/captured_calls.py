"""Calls with their right answers, and their file: what `fmap capture` writes, or `[arguments, expected]`."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

import jsonschema

from failuremap.corpus.file_reading import read_text
from failuremap.errors import InputError, RefusedError
from failuremap.record.json_values import allow_long_integers
from failuremap.writing.notices import warn

FORMAT_KEY, FORMAT = "calls_format", 1
MOST_CALLS = 10_000
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_TOLERANCE = {"type": "number", "minimum": 0}
_PAIR = {"type": "array", "items": _TEXT, "minItems": 2, "maxItems": 2}
_SCHEMAS: dict[str, dict[str, Any]] = {
    "header": {
        "required": ["source", "expressions", "origins"],
        "properties": {
            "source": _TEXT,
            "expressions": {"type": "object", "additionalProperties": _TEXT},
            "origins": {"type": "object", "additionalProperties": _PAIR},
        },
    },
    "call": {
        "if": {"required": ["method"]},
        "then": {"required": ["label", "call"], "properties": dict.fromkeys(("call", "gave"), _TEXT)},
        "else": {"required": ["label", "arguments", "keywords", "iterators", "outcome"]},
        "properties": {
            "label": _TEXT,
            "arguments": _TEXT,
            "outcome": _TEXT,
            "raised": _PAIR,
            "keywords": {"type": "array", "items": _TEXT},
            "iterators": {"type": "array", "items": {"type": "integer"}},
            "is_lazy": _FLAG,
            "is_partial": _FLAG,
            "usage": {
                "type": "object",
                "properties": {
                    **dict.fromkeys(("is_unread", "is_kept", "in_any_order"), _FLAG),
                    **dict.fromkeys(("within", "margin"), _TOLERANCE),
                    "type": _TEXT,
                    "caught": {"type": "array", "items": _TEXT},
                },
            },
        },
    },
}


@dataclass(frozen=True, slots=True)
class Definitions:
    """The source of the classes and functions that captured calls use, as one module.

    `expressions` maps the key that the calls use for each to a Python expression. `origins` maps each name in
    `source` to where it came from: the last part of its module's name (empty for the function's own module),
    and its name there.
    """

    source: str = ""
    expressions: Mapping[str, str] = field(default_factory=dict)
    origins: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Calls:
    """Each of the `entries` has a `label`. Their values are decoded only in the sandbox."""

    entries: Sequence[Mapping[str, Any]]
    definitions: Definitions = field(default_factory=Definitions)


@dataclass(frozen=True, slots=True)
class LeftOut:
    label: str
    reason: str


def calls_lines(function: str, calls: Calls) -> Iterator[str]:
    header = {FORMAT_KEY: FORMAT, "function": function} | asdict(calls.definitions)
    return (json.dumps(line) + "\n" for line in (header, *calls.entries))


def read_calls(path: str) -> Calls:
    """Read captured calls, plain lines, or both from one file. A faulty line raises `RefusedError`."""
    allow_long_integers()
    lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    if len(lines) > MOST_CALLS + 1:
        raise RefusedError(f"{path}: it has more than {MOST_CALLS:,} calls, which is the limit")
    definitions: Definitions | None = None
    entries = []
    for number, line in lines:
        value = _parsed(line, place := f"{path}:{number}")
        if isinstance(value, list) and len(value) == 2 and isinstance(value[0], list):
            entries.append({"label": f"line {number}", "plain": line})
        elif isinstance(value, dict) and FORMAT_KEY in value:
            if definitions not in (None, found := _definitions(value, place)):
                raise RefusedError(f"{place}: a second capture starts here; capture all the tests in one run")
            definitions = found
        elif isinstance(value, dict) and definitions:
            entries.append(_valid(value, "call", place))
        else:
            raise RefusedError(
                f"{place}: expected [[argument, ...], expected], or a file from `fmap capture`"
            )
    if not entries:
        raise RefusedError(f"{path} holds no call")
    return Calls(entries, definitions or Definitions())


def _parsed(line: str, place: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise RefusedError(f"{place}: not a line of JSON: {error.msg}, at column {error.colno}") from None
    except (ValueError, RecursionError):
        raise RefusedError(f"{place}: a value is nested too deeply, or has too many digits") from None


def _definitions(header: dict[str, Any], place: str) -> Definitions:
    if header[FORMAT_KEY] != FORMAT:
        raise InputError(
            f"{place}: {FORMAT_KEY} is {header[FORMAT_KEY]!r:.20}, but this fmap reads only {FORMAT}"
        )
    _valid(header, "header", place)
    return Definitions(header["source"], header["expressions"], header["origins"])


def _valid(value: dict[str, Any], kind: str, place: str) -> dict[str, Any]:
    for error in _validator(kind).iter_errors(value):
        raise RefusedError(f"{place}: not a {kind} as `fmap capture` writes it: {error.message:.200}")
    return value


@cache
def _validator(kind: str) -> jsonschema.Draft202012Validator:
    return jsonschema.Draft202012Validator(_SCHEMAS[kind])


def warn_of_left_out(calls: Iterable[LeftOut]) -> None:
    for call, times in Counter(calls).items():
        warn(f"left out {f'{times:,} calls of ' * (times > 1)}{call.label:.200}: {call.reason}")
