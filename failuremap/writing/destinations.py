"""Opening the stream or file that an output goes to, and replacing files whole or not at all."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO, TextIO

from failuremap.errors import InputError

_CHUNK = 1 << 16
_STANDARD_STREAMS = ("-", "/dev/stdout", "/dev/stderr")
_DESCRIPTORS = ("/dev/fd/", "/proc/self/fd/")


def report_destination(
    command: str, output: str | None, inputs: Iterable[str] = ()
) -> AbstractContextManager[TextIO]:
    """Where a command is to write. A file that it could not have written is refused at once."""
    if output:
        from failuremap.writing.own_outputs import could_have_written

        refuse_to_replace(output, command, partial(could_have_written, command), inputs)
    return destination(output)


def is_at_stake(path: str) -> bool:
    """Whether writing to `path` would lose anything. A pipe, a device or an open log is only added to."""
    is_a_stream = path in _STANDARD_STREAMS or path.startswith(_DESCRIPTORS)
    return not is_a_stream and os.path.isfile(path) and os.path.getsize(path) > 0


def refuse_to_replace(
    path: str, command: str, could_have_written: Callable[[BinaryIO], bool], inputs: Iterable[str] = ()
) -> None:
    """The rule for every output: a command replaces only what it could have written, and never its input."""
    if not is_at_stake(path):
        return
    if os.path.realpath(path) in map(os.path.realpath, inputs):
        raise InputError(f"{path} is an input, and would be replaced")
    try:
        with open(path, "rb") as file:
            if could_have_written(file):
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
