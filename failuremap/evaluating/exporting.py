"""`fmap export`: a folder of tasks in splits that do not leak, with a card that describes it."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from string import Formatter
from typing import TYPE_CHECKING, BinaryIO

from failuremap.errors import CANNOT_JUDGE, FAILED, InputError, RefusedError, UnjudgedError
from failuremap.evaluating.splits import are_far_from
from failuremap.evaluating.tasks import TASK_FORMAT, NoTask, TaskMaker, is_a_task_line, task_line
from failuremap.grading.grades import GradeStatus
from failuremap.sizes import MIB
from failuremap.version import __version__
from failuremap.writing.destinations import refuse_to_replace, write_whole
from failuremap.writing.escaping import as_markdown_code
from failuremap.writing.notices import say, warn

if TYPE_CHECKING:
    from failuremap.grading.exam_making import Assessed


_MOST_CREDITS = 20
_CARD = """\
---
configs:
  - config_name: default
    data_files:
{files}---
# Repair tasks

Written by `fmap export` {version}, in task format {format}, with seed {seed}. Records left out: {left_out}.

| File | Share asked for | Tasks |
| --- | --- | --- |
{splits}
Records that are linked by family, by evaluation group or by a script that is the same apart from names,
comments, layout and `N` are in one split.

Each task has `task_id`, `prompt`, `entry_point` and `test`, {form}, and `category`,
`family` and `evaluation_group`. `test` holds the fixtures of every variant, so keep it from the model. It
runs the recorded variant in the candidate's own process, where it can be gamed; `fmap score` grades the same
samples in separate sandboxes. The records' checks may be public.

| Created by | Licence | Tasks |
| --- | --- | --- |
{sources}"""
_FORMS = {False: "as human-eval reads them", True: "with `prompt` as a list of messages"}
_SEAL = "\n<!-- fmap export replaces this card only while the text above has the SHA-256 {} -->\n"
_SPLIT = r"\| `(\w+\.jsonl)` \| [\d.e-]+ \| ([\d,]+) \|\n"
_BLANKS = {
    "files": r'(?: {6}- \{split: "\w+", path: "\w+\.jsonl"\}\n)*',
    "version": r"\S+",
    "format": "1",
    "seed": r"-?\d+",
    "left_out": r"[\d,]+",
    "splits": f"(?:{_SPLIT})+",
    "form": f"(?:{'|'.join(_FORMS.values())})",
    "sources": r"(?:(?:\| (?:not stated|<code>[^<\n]*</code>) ){2}\| [\d,]+ \|\n)+",
}
_CARD_NAME = "README.md"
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
) -> Export:
    """Write the tasks of each split, and the card.

    Tasks wait in a temporary file until all are read, since any later record may link two of them.
    """
    for name in (name for name in shares if name.lower() == "all"):
        warn(f"Hugging Face datasets refuses a split named {name}; choose another name to load it there")
    files = {name: os.path.join(folder, f"{name}.jsonl") for name in shares}
    earlier = _earlier_files(folder, files.values())
    result = Export(dict.fromkeys(shares, 0))
    with tempfile.TemporaryFile() as lines, tempfile.TemporaryFile() as scripts:
        maker = TaskMaker(scripts, with_attempt=with_attempt)
        for entry, obstacle in entries:
            task = maker.add(entry, f"{obstacle.status}: {obstacle.reason}" if obstacle else "")
            if isinstance(task, NoTask):
                warn(f"left out {entry.id or 'an entry'} ({entry.origin}): {task.reason}")
                result.left_out += 1
                result.faulty += task.is_faulty
                result.unjudged += bool(obstacle and obstacle.status is GradeStatus.ERROR)
            else:
                lines.write(task_line(task, chat=chat).encode())
                result.credits[task.creator, task.licence] += 1
        if not (splits := maker.splits(shares, seed)):
            raise (UnjudgedError if result.unjudged else RefusedError)(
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
        write_whole({os.path.join(folder, _CARD_NAME): [readme], **contents}, obsolete=earlier)
    return result


def report_export(result: Export, shares: Mapping[str, float], output: str) -> int:
    """Say what was written, and return the exit status."""
    for name in (name for name, count in result.counts.items() if not count):
        warn(f"{name} is empty: whole groups are drawn, so try another --seed")
    if are_far_from(result.counts, shares):
        total = sum(result.counts.values())
        outcomes = (
            f"{name} has {count / total:.0%}, not {shares[name]:.0%}" for name, count in result.counts.items()
        )
        warn(
            f"the shares are far from those asked for: {'; '.join(outcomes)}. "
            "Whole groups are drawn, so try another --seed"
        )
    say(f"wrote {output}: {', '.join(f'{count:,} in {name}' for name, count in result.counts.items())}")
    return CANNOT_JUDGE if result.unjudged else FAILED if result.faulty else 0


def _earlier_files(folder: str, to_write: Iterable[str]) -> list[str]:
    """The splits of an earlier export. Nothing else in the folder is ours to replace."""
    earlier: dict[str, int] = {}

    def is_a_card(file: BinaryIO) -> bool:
        splits = splits_named_by(file.read(_LONGEST_CARD).decode(errors="replace")) or {}
        earlier.update((os.path.join(folder, name), count) for name, count in splits.items())
        return bool(splits)

    _refuse_to_replace(os.path.join(folder, _CARD_NAME), is_a_card)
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


def card(
    counts: Mapping[str, int],
    shares: Mapping[str, float],
    seed: int,
    credits: Counter[tuple[str, str]],
    left_out: int,
    *,
    chat: bool,
) -> str:
    """The folder's README. Its header lists the splits for Hugging Face `datasets`.

    An empty split is not listed there, since `datasets` would refuse it.
    """
    files = "".join(f'      - {{split: "{name}", path: "{name}.jsonl"}}\n' for name in counts if counts[name])
    splits = "".join(f"| `{name}.jsonl` | {shares[name]:g} | {count:,} |\n" for name, count in counts.items())
    sources = "".join(
        f"| {_stated(creator)} | {_stated(licence)} | {count:,} |\n"
        for (creator, licence), count in credits.most_common(_MOST_CREDITS)
    )
    facts = {"version": __version__, "format": TASK_FORMAT, "seed": seed, "left_out": f"{left_out:,}"}
    return _sealed(_CARD.format(files=files, splits=splits, form=_FORMS[chat], sources=sources, **facts))


def _stated(text: str) -> str:
    return as_markdown_code(text[:200]) if text else "not stated"


def _sealed(text: str) -> str:
    return text + _SEAL.format(hashlib.sha256(text.encode()).hexdigest())


def splits_named_by(text: str) -> dict[str, int] | None:
    """The files of an earlier export, each with its number of tasks; or None if this is not its card."""
    text = text.replace("\r\n", "\n")  # as git leaves it on Windows
    if text != _sealed(text.rpartition("\n<!--")[0]) and not _is_an_unsealed_card(text):
        return None
    return {name: int(count.replace(",", "")) for name, count in re.findall(_SPLIT, text)}


def _is_an_unsealed_card(text: str) -> bool:
    """The first cards had no seal. One of those is unedited if it differs from ours only in the blanks."""
    parts = (re.escape(words) + _BLANKS.get(blank or "", "") for words, blank, *_ in Formatter().parse(_CARD))
    return bool(re.fullmatch("".join(parts), text))
