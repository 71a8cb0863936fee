"""Where output goes. A file is replaced whole or not at all, and only by a command that writes its like."""

from __future__ import annotations

import errno
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, TextIO

from failuremap.errors import InputError

_CHUNK = 1 << 16
_STANDARD_STREAMS = ("-", "/dev/stdout", "/dev/stderr")
_DESCRIPTORS = ("/dev/fd/", "/proc/self/fd/")
_STYLE = re.compile(r"\x1b\[[0-9;]*m|\r")  # under FORCE_COLOR, and after git on Windows
_TALLY = r"[\d,]+\s+records?"


def report_destination(
    command: str, output: str | None, inputs: Iterable[str] = ()
) -> AbstractContextManager[TextIO]:
    """Where a command is to write. A file that it could not have written is refused at once."""
    if output:
        refuse_to_replace(output, command, partial(could_have_written, command), inputs)
    return destination(output)


def is_at_stake(path: str) -> bool:
    """Whether writing to `path` would lose anything. A pipe, a device or an open log is only added to."""
    is_a_stream = path in _STANDARD_STREAMS or path.startswith(_DESCRIPTORS)
    return not is_a_stream and os.path.isfile(path) and os.path.getsize(path) > 0


def refuse_to_replace(
    path: str, command: str, is_its_own: Callable[[BinaryIO], bool], inputs: Iterable[str] = ()
) -> None:
    """The rule for every output: a command replaces only what it could have written, and never its input."""
    if not is_at_stake(path):
        return
    if os.path.realpath(path) in map(os.path.realpath, inputs):
        raise InputError(f"{path} is an input, and would be replaced")
    try:
        with open(path, "rb") as file:
            if is_its_own(file):
                return
    except OSError as error:
        raise InputError(f"cannot read {path}, which would be replaced: {error.strerror}") from None
    raise InputError(
        f"{path} is not as fmap {command} writes it, and would be replaced; move it, or name another place"
    )


@contextmanager
def destination(path: str | None) -> Iterator[TextIO]:
    """Open the report's stream. A path that cannot be written is refused at once.

    With no path, it is standard output. A file is replaced only once the whole report has been written.
    """
    if path is None or path in _STANDARD_STREAMS:
        yield sys.stderr if path == "/dev/stderr" else sys.stdout
        return
    if not os.path.basename(path):
        raise InputError(f"cannot write {path!r}: it is not the name of a file")
    import tempfile

    target = os.path.realpath(path)
    is_special = path.startswith(_DESCRIPTORS) or (os.path.exists(path) and not os.path.isfile(path))
    try:
        if is_special:  # a pipe, a device or an open log is written to, not replaced
            draft = open(path, "a", encoding="utf-8")  # noqa: SIM115
        else:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            # The temporary file has no name, so nothing is left behind if fmap is killed.
            draft = tempfile.TemporaryFile("w+", encoding="utf-8", dir=os.path.dirname(target))  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    with draft:
        with named(draft, path) as stream:
            yield stream
        if not is_special:
            draft.seek(0)
            write_whole({path: map(str.encode, iter(partial(draft.read, _CHUNK), ""))})


def write_whole(contents: Mapping[str, Iterable[bytes]], obsolete: Iterable[str] = ()) -> None:
    """Write several files, and replace none of them until all of the new contents are on disk.

    The `obsolete` files are deleted just before that, so that none is ever seen beside a new file.
    """
    import shutil

    drafts: dict[str, str] = {}
    try:
        for path, parts in contents.items():
            target = os.path.realpath(path)
            drafts[target] = os.path.join(os.path.dirname(target), f".fmap-{os.urandom(8).hex()}.tmp")
            with naming(path), open(drafts[target], "xb") as file:
                file.writelines(parts)
            with suppress(FileNotFoundError):
                shutil.copymode(target, drafts[target])
        for path in obsolete:
            with suppress(FileNotFoundError):
                os.unlink(path)
        for target, draft in drafts.items():
            os.replace(draft, target)
    finally:
        for draft in drafts.values():
            with suppress(FileNotFoundError):
                os.unlink(draft)


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None


class _NamedFile(io.FileIO):
    """Writes to a descriptor, which it leaves open."""

    def __init__(self, descriptor: int, name: str) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.name = name

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != errno.EINVAL:  # which, with no name, is how Windows tells of a closed pipe
                error.filename = self.name
            raise


def named(stream: io.TextIOWrapper, name: str) -> io.TextIOWrapper:
    """A stream that writes to the same place in the same way, and has this name in its errors.

    The system's own errors do not say what was being written, once a file is open.
    """
    return io.TextIOWrapper(
        io.BufferedWriter(_NamedFile(stream.fileno(), name)),
        stream.encoding,
        stream.errors,
        newline="\n",
        line_buffering=stream.line_buffering or stream.write_through,
    )


@dataclass(frozen=True, slots=True)
class _Form:
    """Patterns for how a file starts, how it ends, and how each line after its first starts."""

    start: str
    end: str
    line: str = ""

    def fits(self, file: BinaryIO) -> bool:
        file.seek(0)
        if not re.match(self.start, _plain(file.read(_CHUNK))):
            return False
        file.seek(max(0, file.seek(0, 2) - _CHUNK))
        if not re.search(rf"(?:{self.end})\s*\Z", _plain(file.read())):
            return False
        return not self.line or all(map(re.compile(self.line.encode()).match, _later_lines(file)))


def _report(member: str, *, lacking: str = "report_version") -> _Form:
    """A JSON report that has this member, and does not have the other one before it."""
    others = rf'(?:(?!  "{lacking}").*\n)*?'
    return _Form(rf'\{{\n  "report_version": \d+,\n{others}  "{member}": [\[{{]', r"\n\}", r"[\s}]")


def _lines(start: str) -> _Form:
    return _Form(start, r"\}", rf"{start}|\s*$")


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
    """Whether the file has the parts of one of the command's formats that never change."""
    return any(form.fits(file) for form in _FORMS[command])


def _plain(content: bytes) -> str:
    return _STYLE.sub("", content.decode(errors="replace"))


def _later_lines(file: BinaryIO) -> Iterator[bytes]:
    """The start of each line but the first. A line may be too long to hold."""
    file.seek(0)
    starts_a_line = False
    while part := file.readline(_CHUNK):
        if starts_a_line:
            yield part
        starts_a_line = part.endswith(b"\n")
