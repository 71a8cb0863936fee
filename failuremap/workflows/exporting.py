"""A corpus as tasks, in splits that do not leak."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO

from failuremap.model.errors import InputError, RefusedError, SandboxError
from failuremap.model.grade import GradeStatus
from failuremap.model.options import MIB
from failuremap.model.record import Record, Rejected
from failuremap.output.data_card import card, splits_named_by
from failuremap.output.destination import refuse_to_replace, write_whole
from failuremap.output.tasks import is_a_task_line, task_line
from failuremap.workflows.tasks import NoTask, TaskMaker

if TYPE_CHECKING:
    from failuremap.workflows.grading.gradable import Assessed

_CARD = "README.md"
_LONGEST_CARD, _LONGEST_LINE = MIB, 64 * MIB


@dataclass(slots=True)
class Export:
    """The counts from an export.

    Among the records `left_out`, the `faulty` would fail `verify`, and the `unjudged` met a fault of the
    machine.
    """

    counts: dict[str, int]
    left_out: int = 0
    faulty: int = 0
    unjudged: int = 0
    credits: Counter[tuple[str, str]] = field(default_factory=Counter)


def export(
    entries: Iterable[Assessed],
    folder: str,
    shares: Mapping[str, float],
    seed: int,
    *,
    with_attempt: bool,
    chat: bool,
    name_the_left_out: Callable[[Record | Rejected, str], None],
) -> Export:
    """Write the tasks of each split, and the card.

    Tasks wait in a temporary file until all are read, since any later record may link two of them.
    """
    files = {name: os.path.join(folder, f"{name}.jsonl") for name in shares}
    earlier = _earlier_files(folder, files.values())
    result = Export(dict.fromkeys(shares, 0))
    with tempfile.TemporaryFile() as lines, tempfile.TemporaryFile() as scripts:
        maker = TaskMaker(scripts, with_attempt=with_attempt)
        for entry, obstacle in entries:
            task = maker.add(entry, f"{obstacle.status}: {obstacle.reason}" if obstacle else "")
            if isinstance(task, NoTask):
                name_the_left_out(entry, task.reason)
                result.left_out += 1
                result.faulty += task.is_faulty
                result.unjudged += bool(obstacle and obstacle.status is GradeStatus.ERROR)
            else:
                lines.write(task_line(task, chat=chat).encode())
                result.credits[task.creator, task.licence] += 1
        if not (splits := maker.splits(shares, seed)):
            raise (SandboxError if result.unjudged else RefusedError)(
                "no record could be exported, so nothing was written"
            )
        result.counts.update(Counter(splits))
        lines.flush()  # else a full temporary folder would be blamed on the first split

        def lines_of(name: str) -> Iterator[bytes]:
            lines.seek(0)
            yield from (line for split, line in zip(splits, lines, strict=True) if split == name)

        readme = card(result.counts, shares, seed, result.credits, result.left_out, chat=chat).encode()
        try:
            os.makedirs(folder, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"cannot write {folder}: {error.strerror}") from None
        contents = {path: lines_of(name) for name, path in files.items()}
        write_whole({os.path.join(folder, _CARD): [readme], **contents}, obsolete=earlier)
    return result


def _earlier_files(folder: str, to_write: Iterable[str]) -> list[str]:
    """The splits of an earlier export. Nothing else in the folder is ours to replace."""
    earlier: dict[str, int] = {}

    def is_a_card(file: BinaryIO) -> bool:
        splits = splits_named_by(file.read(_LONGEST_CARD).decode(errors="replace")) or {}
        earlier.update((os.path.join(folder, name), count) for name, count in splits.items())
        return bool(splits)

    _refuse_to_replace(os.path.join(folder, _CARD), is_a_card)
    for path in dict.fromkeys([*to_write, *earlier]):
        _refuse_to_replace(path, partial(_is_a_split, tasks=earlier.get(path, 0)))
    return list(earlier)


def _refuse_to_replace(path: str, could_have_written: Callable[[BinaryIO], bool]) -> None:
    if os.path.lexists(path) and not os.path.isfile(path):
        raise InputError(f"{path} is not a file, and would be replaced; name another folder")
    refuse_to_replace(path, "export", could_have_written)


def _is_a_split(file: BinaryIO, tasks: int) -> bool:
    """Whether the file has as many tasks as the card says, and nothing else."""
    lines = iter(partial(file.readline, _LONGEST_LINE), b"")
    return sum(map(is_a_task_line, islice(lines, tasks))) == tasks and not file.read(1)
