"""Tasks in human-eval's format or as chats."""

from __future__ import annotations

import json
import re
import textwrap

from failuremap.model.task import PROXY_NAME, REPAIRS_GLOBALS, RepairTask
from failuremap.output.escaping import inert, inert_lines, json_text

TASK_FORMAT = 1
_FIELDS = ("task_id", "prompt", "entry_point", "test", "category", "family", "evaluation_group")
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


def is_a_task_line(line: bytes) -> bool:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return False
    return isinstance(fields, dict) and tuple(fields) == _FIELDS
