"""Records as tasks for a model, in human-eval's format or as chats, and the split of each."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO

from failuremap.corpus.kinship import Kinship, Tie, kin, tie_of_shape, ties
from failuremap.evaluating.splits import split_of
from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.script_parts import Parts
from failuremap.grading.script_text import REPAIRS_GLOBALS
from failuremap.guest.grading_messages import TARGET_HOOK
from failuremap.projects.project_prompt import shown_code
from failuremap.record.findings import Severity
from failuremap.record.record import Record, Rejected
from failuremap.syntax.near_duplicates import sketch
from failuremap.verifying.consistency import inspect
from failuremap.writing.escaping import fenced, inert, inert_lines, json_text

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
_ONLY_THE_PROJECT = "Only Python's standard library and the project's own modules are available."
_HOW_TO_REPLY_IN_PARTS = (
    "Reply in one fenced code block with the functions, methods or constants that you change, each whole, "
    "and any new imports; or with a unified diff. Whatever you leave out stays as it is."
)
_NO_TEST = "raise NotImplementedError('this task mends a project, so only fmap score can grade it')\n"
_NO_KIN = "it has neither a family nor an evaluation group, so nothing says what it would leak"


@dataclass(frozen=True, slots=True)
class RepairTask:
    """A task. Its `script` runs the recorded variant's checks on the function named by `TARGET_HOOK`.

    It takes the classes that it shares with the helpers from the dict `REPAIRS_GLOBALS`.
    """

    id: str
    category: str
    family: str
    group: str
    creator: str
    licence: str
    contract: str
    spec: RepairSpec
    broken: str
    attempt: str | None
    script: str
    shown: Mapping[str, str]  # the code to mend, by path, if the record holds a project

    @property
    def how_to_reply(self) -> str:
        if self.spec.is_one_function:
            name = self.spec.entry_point
            return (
                f"Reply with the whole corrected function `{name}`, and any imports, "
                "in one fenced Python code block."
            )
        return _HOW_TO_REPLY_IN_PARTS


@dataclass(frozen=True, slots=True)
class NoTask:
    """Why a record is not a task. `is_faulty` says that it would also fail `verify`."""

    reason: str
    is_faulty: bool = False


class TaskMaker:
    """Makes tasks and their splits. Give it every entry: even one that is no task may link two that are.

    `scripts` is a temporary file. `needs_kin` leaves out records with no family or group, as splits must.
    """

    def __init__(self, scripts: IO[bytes], *, with_attempt: bool = False, needs_kin: bool = True) -> None:
        self._links = _Links(scripts)
        self._with_attempt = with_attempt
        self._needs_kin = needs_kin
        self._ids: set[str | None] = set()
        self._own_ties: list[Tie] = []

    def add(self, entry: Record | Rejected, obstacle: str = "") -> RepairTask | NoTask:
        """`obstacle` is the caller's own reason to leave the entry out."""
        fault = _fault(entry) or ("an earlier record has its id" if entry.id in self._ids else "")
        self._ids.add(entry.id)
        if isinstance(entry, Rejected):
            return NoTask(fault, is_faulty=True)
        tie = self._links.add(entry)
        if reason := fault or obstacle or (_NO_KIN if self._needs_kin and not kin(entry) else ""):
            return NoTask(reason, is_faulty=bool(fault))
        if isinstance(task := _task(entry, self._with_attempt), RepairTask):
            self._own_ties.append(tie)
        return task

    def splits(self, shares: Mapping[str, float], seed: int) -> list[str]:
        """The split of each task that `add` gave, in order."""
        kinship = self._links.kinship()
        return [split_of(kinship.name_of(tie), shares, seed) for tie in self._own_ties]


def task_line(task: RepairTask, *, chat: bool) -> str:
    test = _TEST.format(script=task.script, proxy=TARGET_HOOK, repair=REPAIRS_GLOBALS)
    fields = {
        "task_id": task.id,
        "prompt": [{"role": "user", "content": chat_prompt(task)}] if chat else _prompt(task),
        "entry_point": (task.spec.project or task.spec).targets[0],
        "test": _NO_TEST if task.spec.project else test,
        "category": inert(task.category),
        "family": inert(task.family),
        "evaluation_group": inert(task.group),
    }
    return json_text(fields) + "\n"


def _prompt(task: RepairTask) -> str:
    """The prompt as Python for a model to continue. All but the helpers and the signature is in comments."""
    if task.spec.project:
        return "".join(f"# {line}".rstrip() + "\n" for line in chat_prompt(task).split("\n"))
    contract = [
        part
        for line in inert_lines(task.contract)
        for part in textwrap.wrap(line, 100, break_long_words=False, break_on_hyphens=False)
    ]
    sections = [
        [f"Write {_listed(task.spec.targets)} so that {_they_keep(task)} this contract:"],
        contract,
        [_ONLY_THE_LIBRARY],
        *(
            [["This version is broken:"], _code(task.broken)]
            if task.spec.signature
            else [["The version above is broken."]]
        ),
    ]
    if task.attempt:
        sections += [["This attempt to fix it also fails:"], _code(task.attempt)]
    comment = "\n#\n".join("\n".join(f"# {line}".rstrip() for line in lines) for lines in sections)
    if not task.spec.signature:  # the broken code runs first, so that a target which is left out stays
        return f"{task.spec.helpers}\n\n{task.broken}\n\n{comment}\n".lstrip("\n")
    return f"{task.spec.helpers}\n\n{comment}\n{task.spec.signature}\n".lstrip("\n")


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _they_keep(task: RepairTask) -> str:
    return "they keep" if task.spec.targets[1:] else "it keeps"


def _code(source: str) -> list[str]:
    return [f"    {line}" for line in inert_lines(source.strip("\n"))]


def chat_prompt(task: RepairTask) -> str:
    """The prompt as one user message, since not every chat template has a system role."""
    contract = "\n".join(inert_lines(task.contract))
    if task.spec.project:
        code = (f"From {inert(path)}:\n\n{_fenced(text)}" for path, text in task.shown.items())
        return "\n\n".join([contract, *code, f"{_ONLY_THE_PROJECT} {task.how_to_reply}"])
    names = _listed([f"`{name}`" for name in task.spec.targets])
    start = f"Write the Python function {names}" if task.spec.is_one_function else f"Mend {names}, in Python,"
    parts = [f"{start} so that {_they_keep(task)} this contract:", contract]
    if task.spec.helpers.strip():
        parts += [f"This code has already run, and {names} may use it:", _fenced(task.spec.helpers)]
    parts += ["This version is broken:", _fenced(task.broken)]
    if task.attempt:
        parts += ["This attempt to fix it also fails:", _fenced(task.attempt)]
    return "\n\n".join([*parts, f"{_ONLY_THE_LIBRARY} {task.how_to_reply}"])


def _fenced(source: str) -> str:
    return fenced(inert_lines(source.strip("\n")), "python")


def is_a_task_line(line: bytes) -> bool:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return False
    return isinstance(fields, dict) and tuple(fields) == _FIELDS


class _Links:
    """What ties records together. A script is parsed only if it may be like one of another group."""

    def __init__(self, scripts: IO[bytes]) -> None:
        self._kinship = Kinship()
        self._scripts = scripts
        self._first_with: dict[int, Tie] = {}
        self._contested: set[int] = set()

    def add(self, record: Record) -> Tie:
        """Note a record's ties, and return one by which its set of linked records can be found."""
        self._kinship.join(own := ties(record))
        # All of a project's scripts are alike but for their mends, so only its family and group tie it.
        for stage in () if record.holds_a_project else record.stages:
            if self._first_with.setdefault(mark := sketch(stage.source), own[0]) != own[0]:
                self._contested.add(mark)
            self._scripts.write(json.dumps([mark, own[0], stage.source]).encode() + b"\n")
        return own[0]

    def kinship(self) -> Kinship:
        self._scripts.seek(0)
        for mark, (kind, name), source in map(json.loads, self._scripts):
            if mark in self._contested:
                self._kinship.join([(kind, name), tie_of_shape(source)])
        return self._kinship


def _fault(entry: Record | Rejected) -> str:
    findings = entry.findings if isinstance(entry, Rejected) else inspect(entry).findings
    return next((f"{item.code}: {item.message}" for item in findings if item.severity is Severity.ERROR), "")


def _task(record: Record, with_attempt: bool) -> RepairTask | NoTask:
    try:
        parts = Parts.of(record)
    except SyntaxError as error:
        return NoTask(f"a script cannot be parsed: {error.msg}")
    spec, broken, attempt = parts.spec(), parts.broken, parts.stages["attempt"]
    if spec.signature is None and not spec.taken:
        return NoTask(f"its script defines no function {spec.entry_point}")
    if broken.reads_fixtures:
        return NoTask(f"its {spec.entry_point} reads N or the fixtures")
    return RepairTask(
        record.id,
        record.get("category"),
        record.get("family") or "",
        record.get("evaluation_group") or "",
        record.get("provenance", "created_by") or "",
        record.get("provenance", "license") or "",
        record.get("contract"),
        spec,
        broken.function,
        attempt.function if with_attempt and attempt.defines_a_target else None,
        "" if spec.project else broken.as_a_test(spec.helpers),
        shown_code(record) if spec.project else {},
    )
