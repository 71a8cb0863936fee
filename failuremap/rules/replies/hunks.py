"""Applies one hunk of an edit. Models miscount lines and respace code, so a hunk is found by its text."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import dropwhile

KEPT, REMOVED, ADDED = " ", "-", "+"


@dataclass(frozen=True, slots=True)
class Hunk:
    lines: list[tuple[str, str]]
    """Each with its sign: kept, removed or added."""
    line_number: int | None = None
    """Where it says that it starts, which only settles a choice between matches."""


def applied(hunk: Hunk, code: str) -> str | None:
    """None if the code does not have the lines that the hunk expects."""
    source = code.removesuffix("\n").split("\n")
    lines = _without_foreign_context(hunk.lines, {_squeezed(line) for line in source})
    expected = [text for sign, text in lines if sign != ADDED and text.strip()]
    start = _place_of(expected, source, hunk.line_number) if expected else _place_to_insert(hunk, lines)
    if start is None:
        return _replaced_within_a_line(lines, code)
    return "".join(f"{line}\n" for line in _patched(source, start, lines))


def _squeezed(line: str) -> str:
    return "".join(line.split())


def _without_foreign_context(lines: list[tuple[str, str]], known: set[str]) -> list[tuple[str, str]]:
    """The context may run on into the script around `broken`."""
    for _ in ("start", "end"):
        lines = [*dropwhile(lambda line: line[0] == KEPT and _squeezed(line[1]) not in known - {""}, lines)][
            ::-1
        ]
    return lines


def _place_of(expected: list[str], source: list[str], line_number: int | None) -> int | None:
    """The first match, unless there is one at the line number. An exact match comes before a respaced one."""
    numbers = [number for number, line in enumerate(source) if line.strip()]
    for form in (str.rstrip, _squeezed):
        wanted = "".join(f"\n{form(line)}" for line in expected) + "\n"
        lines = [f"\n{form(source[number])}" for number in numbers]
        if line_number is not None:
            from_there = [
                line for number, line in zip(numbers, lines, strict=True) if number >= line_number - 1
            ]
            if ("".join(from_there) + "\n").startswith(wanted):
                return numbers[-len(from_there)]
        before, found, _ = ("".join(lines) + "\n").partition(wanted)
        if found:
            return numbers[before.count("\n")]
    return None


def _place_to_insert(hunk: Hunk, lines: list[tuple[str, str]]) -> int | None:
    """With no context to go by, an import or a helper goes on top, and other lines need a line number."""
    first = next((text for _, text in lines if text.strip()), "")
    if first[:1].strip():
        return 0
    return hunk.line_number if lines == hunk.lines else None


def _patched(source: list[str], start: int, lines: list[tuple[str, str]]) -> list[str]:
    result, place = source[:start], start
    written = actual = ""  # the indent of the last removed line, in the hunk and in the code
    for sign, text in lines:
        if sign == ADDED:
            result.append(actual + text.removeprefix(written) if text.startswith(written) else text)
        elif text.strip():
            while not source[place].strip():
                result.append("")
                place += 1
            if sign == KEPT:
                result.append(source[place])
            elif not actual or len(_indent(text)) < len(written):
                written, actual = _indent(text), _indent(source[place])
            place += 1
    return result + source[place:]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _replaced_within_a_line(lines: list[tuple[str, str]], code: str) -> str | None:
    """A search may be for a part of a line, such as `[s, e]`."""
    old, new = ("\n".join(text for sign, text in lines if sign != other) for other in (ADDED, REMOVED))
    return code.replace(old, new, 1) if old[:1].strip() and old in code else None
