"""Tasks in human-eval's format or as chats, and the card that describes a folder of them."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Mapping

from failuremap.model.task import PROXY_NAME, REPAIRS_GLOBALS, RepairTask
from failuremap.model.version import __version__
from failuremap.output.escaping import as_markdown_code, inert, inert_lines, json_text

TASK_FORMAT = 1
_MARK = "Written by `fmap export`"
_TEST = """\
def check(candidate):
    import contextlib, io

    printed, status = io.StringIO(), 0
    try:
        with contextlib.redirect_stdout(printed):
            exec({script!a}, {{"__name__": "__main__", {proxy!a}: candidate, {repair!a}: globals()}})
    except SystemExit as end:
        status = end.code
    assert not status and '"observations"' in printed.getvalue(), "a check fails"
"""
_MOST_CREDITS = 20
_ONLY_THE_LIBRARY = "Only Python's standard library is available."
HOW_TO_REPLY = (
    "Reply with the whole corrected function `solve`, and any imports, in one fenced Python code block."
)


def task_line(task: RepairTask, *, chat: bool) -> str:
    fields = {
        "task_id": task.id,
        "prompt": [{"role": "user", "content": chat_prompt(task)}] if chat else _prompt(task),
        "entry_point": "solve",
        "test": _TEST.format(script=task.script, proxy=PROXY_NAME, repair=REPAIRS_GLOBALS),
        "category": inert(task.category),
        "family": inert(task.family),
        "evaluation_group": inert(task.group),
    }
    return json_text(fields) + "\n"


def _prompt(task: RepairTask) -> str:
    """The prompt as Python for a model to continue. All but the helpers and the signature is in comments."""
    contract = [
        part
        for line in inert_lines(task.contract)
        for part in textwrap.wrap(line, 100, break_long_words=False, break_on_hyphens=False)
    ]
    sections = [
        ["Write solve so that it keeps this contract:"],
        contract,
        [_ONLY_THE_LIBRARY],
        ["This version is broken:"],
        _code(task.broken),
    ]
    if task.attempt:
        sections += [["This attempt to fix it also fails:"], _code(task.attempt)]
    comment = "\n#\n".join("\n".join(f"# {line}".rstrip() for line in lines) for lines in sections)
    return f"{task.helpers}\n\n{comment}\n{task.signature}\n".lstrip("\n")


def _code(source: str) -> list[str]:
    return [f"    {line}" for line in inert_lines(source.strip("\n"))]


def chat_prompt(task: RepairTask) -> str:
    """The prompt as one user message, since not every chat template has a system role."""
    parts = ["Write the Python function `solve` so that it keeps this contract:"]
    parts.append("\n".join(inert_lines(task.contract)))
    if task.helpers.strip():
        parts += ["This code has already run, and `solve` may use it:", _fenced(task.helpers)]
    parts += ["This version is broken:", _fenced(task.broken)]
    if task.attempt:
        parts += ["This attempt to fix it also fails:", _fenced(task.attempt)]
    return "\n\n".join([*parts, f"{_ONLY_THE_LIBRARY} {HOW_TO_REPLY}"])


def _fenced(source: str) -> str:
    """The code in a Markdown fence that is longer than any run of backticks in it."""
    fence = max(["``", *re.findall("`+", source)], key=len) + "`"
    return "\n".join([f"{fence}python", *inert_lines(source.strip("\n")), fence])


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
    form = "with `prompt` as a list of messages" if chat else "as human-eval reads them"
    return f"""\
---
configs:
  - config_name: default
    data_files:
{files}---
# Repair tasks

{_MARK} {__version__}, in task format {TASK_FORMAT}, with seed {seed}. Records left out: {left_out:,}.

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


def _stated(text: str) -> str:
    return as_markdown_code(text[:200]) if text else "not stated"


def files_named_by(card_text: str) -> list[str] | None:
    """The files of an earlier export, or None if this is not its card."""
    return re.findall(r"^\| `(\w+\.jsonl)` \|", card_text, re.MULTILINE) if _MARK in card_text else None
