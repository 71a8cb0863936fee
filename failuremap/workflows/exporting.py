"""A corpus as tasks, in splits that do not leak."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from failuremap.model.errors import InputError, RefusedError, SandboxError
from failuremap.model.grade import GradeStatus
from failuremap.model.record import Record, Rejected
from failuremap.output.destination import write_whole
from failuremap.output.tasks import card, files_named_by, task_line
from failuremap.workflows.tasks import NoTask, TaskMaker

if TYPE_CHECKING:
    from failuremap.workflows.grading.gradable import Assessed

_CARD = "README.md"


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
    path = Path(folder, _CARD)
    names = files_named_by(path.read_text("utf-8", "replace") if path.is_file() else "")
    if names is None and os.path.lexists(path):
        raise InputError(f"{path} is not the card of an export, and would be replaced; name another folder")
    earlier = [os.path.join(folder, name) for name in names or ()]
    for file in (*to_write, *earlier):
        if os.path.isdir(file) or (file not in earlier and os.path.lexists(file)):
            raise InputError(f"{file} is not from an export, and would be replaced; name another folder")
    return earlier
