"""Trying a reader's repair on each of a record's variants. It runs inside the script, so it could cheat."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from failuremap.grading.call_log import Logbook
from failuremap.grading.judgement import Variant, judged, observed
from failuremap.grading.repair_jobs import RepairJobs
from failuremap.grading.repair_runs import ran
from failuremap.grading.replies.final_code import last_code_in
from failuremap.grading.script_parts import Parts
from failuremap.grading.variants import Survey, UngradableError, surveyed
from failuremap.guest.grading_messages import MARKER
from failuremap.guest.messages import MalformedMessageError, checked
from failuremap.pools.steps import Steps
from failuremap.projects.mends import mended
from failuremap.projects.project_script import mends_in
from failuremap.record.record import Record
from failuremap.sandbox.jobs import Ending, Execution
from failuremap.sandbox.options import Runner, RunOptions
from failuremap.site.browser.in_pyodide import practice_view
from failuremap.site.browser.in_pyodide.browser_verdict import PYODIDE
from failuremap.site.browser.in_pyodide.editor_lines import EditorLines
from failuremap.site.browser.in_pyodide.elements import Answer
from failuremap.site.browser.in_pyodide.practice_view import Tried
from failuremap.site.browser.in_pyodide.run_notes import REPAIR, VariantNotes, Watched
from failuremap.syntax.parsing import parsed
from failuremap.syntax.statements import names_defined
from failuremap.verifying.reproduction import reproduction

_SLOW_VARIANT = 0.08  # seconds


class Practice:
    """It surveys the record's variants for the first repair, and keeps that for the others."""

    def __init__(self, record: Record, seconds: float, width: int) -> None:
        self._record, self._width, self._is_slow = record, width, False
        self._jobs = RepairJobs.of(Parts.of(record), RunOptions(timeout=seconds, runner=Runner.WASM))
        self._surveys: list[Survey] = []
        self._remarks: list[str] = []
        self._is_prepared = False
        project = self._jobs.spec.project
        self._classes = set() if project else set(re.findall(r"(?m)^class (\w+)", self._jobs.spec.source))
        homes = tuple({f"/{mend.path}" for mend in project.script.mends}) if project else (REPAIR,)
        self.watched = Watched(homes, record.targets)

    def prepared(self, broken: str) -> Steps[Answer]:
        """Do ahead what the first repair would wait for. Reading the broken code parses its files."""
        if not self._is_prepared:
            self._is_prepared = True
            with suppress(SyntaxError, UngradableError):
                self._as_a_repair(broken)
                yield from self._survey()
        return Answer("", [], [])

    def tried(self, text: str) -> Steps[Answer]:
        try:
            code = self._as_a_repair(text)
        except SyntaxError as error:
            return practice_view.unparsed(error, text)
        if code is None:
            return practice_view.undefined(self._record.targets)
        try:
            yield from self._survey()
        except UngradableError as error:
            return Answer("error", [f"This case cannot try a repair here: {error}."], [])
        tried = yield from self._on_each_variant(code)
        lines = EditorLines(text, self._files_of(code))
        return practice_view.shown(tried, len(self._surveys), lines, self._remarks)

    def _on_each_variant(self, code: str) -> Steps[list[Tried]]:
        """A new worker costs more than a quick variant, so only slow ones are spread over several."""
        # A grade learns which of the script's classes a repair is passed. Here it gets those that it names.
        classes = self._classes.intersection(re.findall(r"\w+", code)) - names_defined(code)
        jobs = self._jobs.also_giving(filter(self._jobs.can_give, classes))
        done: dict[int | None, Tried] = {}
        while waiting := [survey for survey in self._surveys if survey.n not in done]:
            width = min(len(waiting), self._width if self._is_slow else 1)
            groups = [waiting[first::width] for first in range(width)]
            runs = yield [jobs.inside(code, [survey.n for survey in group]) for group in groups]
            for run, group in zip(runs, groups, strict=True):
                done |= {item.survey.n: item for item in self._variants_in(run, group, code)}
            if not all(item.goes_on for item in done.values()):
                break
            self._is_slow = min(item.notes.seconds for item in done.values() if item.notes) > _SLOW_VARIANT
        return [done[survey.n] for survey in self._surveys if survey.n in done]

    def _as_a_repair(self, text: str) -> str | None:
        """A whole function runs as it was written, with any prints around it. All else is read as a reply."""
        spec = self._jobs.spec
        parsed(textwrap.dedent(text))
        if spec.is_one_function and text == text.lstrip(" \t") and spec.entry_point in names_defined(text):
            code: str | None = text
        else:
            code = last_code_in([text], spec)
        if code is None:
            return None
        parsed(code := self._jobs.parts.broken.in_its_dialect(code))
        return code

    def _survey(self) -> Steps[None]:
        if self._surveys:
            return
        broken = self._record.stages[0]
        run = yield from ran(self._jobs.plain(broken.source))
        surveys, faulty = yield from surveyed(self._record, self._jobs, variants=True)
        self._surveys = surveys
        self._remarks = [
            f"Variant {item.n} is left out, since the case's own repair fails it here."
            for item in faulty
            if not item.counts
        ]
        if any(
            reproduction(
                broken,
                [replace(run, stderr=(broken.recording.stderr or "").encode())],
                PYODIDE,
                stdout_agrees=True,
            )
        ):
            self._remarks.append(
                "The broken code does not run here as it was recorded, so a right repair may fail too."
            )

    def _variants_in(self, run: Execution, waiting: list[Survey], code: str) -> Iterator[Tried]:
        """Each variant that the run began. There is at least one."""
        noted: list[VariantNotes | None] = [*_notes_in(run)] or [None]
        for survey, notes, stdout in zip(waiting, noted, run.stdout.split(MARKER), strict=False):
            own = replace(run, stdout=stdout, stderr=b"", partner=None)
            if notes and notes.exit_code is not None:
                own = replace(own, ending=Ending.EXITED, exit_code=notes.exit_code, cause="")
            result = judged(own, Logbook(), Variant(survey.n, survey.checks), code)
            made = result.observations or observed(notes.made.encode("utf-8", "replace") if notes else b"")
            yield Tried(survey, own, result.passed, made, notes)

    def _files_of(self, code: str) -> dict[str, str]:
        if not (project := self._jobs.spec.project):
            return {REPAIR: code}
        files = project.script.sources
        texts = files | mended(files, [mend for mend in mends_in(code) or () if mend.path in files])
        return {path: texts.get(path[1:], "") for path in self.watched.files}


def _notes_in(run: Execution) -> Iterator[VariantNotes]:
    """The judge gives a run's notes as the stdout of its `partner`."""
    for line in run.partner.stdout.splitlines() if run.partner else ():
        try:
            yield checked(VariantNotes, json.loads(line))
        except (ValueError, RecursionError, MalformedMessageError):
            return
