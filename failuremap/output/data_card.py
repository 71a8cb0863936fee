"""The card that describes a folder of tasks, and reading one back."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from string import Formatter

from failuremap.model.version import __version__
from failuremap.output.escaping import as_markdown_code
from failuremap.output.tasks import TASK_FORMAT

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
