"""Telling whether a command could have written a file, by the parts of its formats that do not change."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

_PART = 1 << 16
_STYLE = re.compile(r"\x1b\[[0-9;]*m|\r")  # under FORCE_COLOR, and after git on Windows


@dataclass(frozen=True, slots=True)
class _Form:
    """Patterns for how a file starts, how it ends, and how each line after its first starts."""

    start: str
    end: str
    line: str = ""

    def fits(self, file: BinaryIO) -> bool:
        file.seek(0)
        if not re.match(self.start, _plain(file.read(_PART))):
            return False
        file.seek(max(0, file.seek(0, 2) - _PART))
        if not re.search(rf"(?:{self.end})\s*\Z", _plain(file.read())):
            return False
        return not self.line or all(map(re.compile(self.line.encode()).match, _later_lines(file)))


def _report(member: str, *, lacking: str = "report_version") -> _Form:
    """A JSON report that has this member, and does not have the other one before it."""
    others = rf'(?:(?!  "{lacking}").*\n)*?'
    return _Form(rf'\{{\n  "report_version": \d+,\n{others}  "{member}": [\[{{]', r"\n\}", r"[\s}]")


def _lines(start: str) -> _Form:
    return _Form(start, r"\}", rf"{start}|\s*$")


_TALLY = r"[\d,]+\s+records?"
_OF_VERDICTS = (
    _Form(
        rf"(?:verified|failed|error|removed|settings) |{_TALLY}: ",
        rf"(?m:^){_TALLY}: [\d,]+ verified, .*\(Python .* s\)",
    ),
    _report("records", lacking="seed"),
    _lines(r'\{"id": (?:null|"(?:[^"\\]|\\.)*"), "path": '),
    _Form(r'<\?xml .*\n<testsuites name="fmap" ', "\n</testsuites>"),
    _Form(r'\{"\$schema": .*sarif.*\n  "tool": \{"driver": \{"name": "fmap", ', r"\n\}\]\}", r"[\s}]"),
)
_FORMS = {
    "verify": _OF_VERDICTS,
    "gate": _OF_VERDICTS,
    "audit": (
        _Form(
            rf"(?:weak|held|unknown|error)\s|{_TALLY}",
            rf"(?m:^){_TALLY}(?::(?:\s+[\d,]+\s+(?:weak|held|unknown|error),?)+)?",
        ),
        _Form(
            r'\{\n  "report_version": \d+,\n(?:.*\n)*?  "seed": .*\n(?:.*\n)*?  "records": \[',
            r"\n\}",
            r"[\s}]",
        ),
    ),
    # A narrow screen folds the headings of the table, even within words.
    "score": (_Form(r"(?=[^─]*@)[\w@\s]+\n─+ *\n", ""), _report("samples", lacking="paths")),
    "compare": (_Form(r"A: .*\nB: .*\n\n", r"(?:include\s+0|includes\s+0|to\s+tell)\."), _report("paths")),
    "harden": (_lines(r'\{"extra_format": '),),
    "capture": (_Form(r'\{"calls_format": ', r"\}", r'\{.*"label": |\s*$'),),
}


def could_have_written(command: str, file: BinaryIO) -> bool:
    return any(form.fits(file) for form in _FORMS[command])


def _plain(content: bytes) -> str:
    return _STYLE.sub("", content.decode(errors="replace"))


def _later_lines(file: BinaryIO) -> Iterator[bytes]:
    """The start of each line but the first. A line may be too long to hold."""
    file.seek(0)
    starts_a_line = False
    while part := file.readline(_PART):
        if starts_a_line:
            yield part
        starts_a_line = part.endswith(b"\n")
