"""From the sources of a function and its calls to the files of a case."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TypeVar

import tomli_w

from failuremap.authoring.case_folder import FIELDS_FILE, FORMAT, FORMAT_KEY
from failuremap.authoring.includes import with_includes
from failuremap.authoring.new_case import CHECKS_FILE, checks_file, harness, stage_file, whole_harness
from failuremap.capturing.bundling.stage_programs import Program, program_of, reserved_by
from failuremap.capturing.captured_calls import Calls, LeftOut, read_calls, warn_of_left_out
from failuremap.capturing.check_choice import Check, imports_for, lines_of
from failuremap.capturing.fitting import SEEDS, Fitting
from failuremap.capturing.project_sources import Commit, SourceFile, message_of_the_change, public_name
from failuremap.capturing.prose import Mutation, prose_of
from failuremap.errors import RefusedError
from failuremap.grading.judgement import observed
from failuremap.grading.repair_runs import ran
from failuremap.pools.steps import Steps, run, together
from failuremap.record.json_values import brief
from failuremap.record.record import DEFAULT_TARGETS, TARGETS_FIELD, Observation
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.options import Runner, RunOptions
from failuremap.verifying.reproduction import lack_of_a_result
from failuremap.verifying.verifier import Progress, Verifier, in_phase
from failuremap.writing.notices import progress_of, warn, warn_if_unconfined

_Result = TypeVar("_Result")
_Seen = Sequence[Observation]
_ASKS_MORE = "--broken passes the usual checks, so {} and any like it compare more strictly"
_PREFACE = "# This is a first draft. Edit it, then make its record with `fmap pack`.\n"


@dataclass(frozen=True, slots=True)
class Bug:
    """`sources` has `broken` and `fixed`, and perhaps `attempt`."""

    function: str
    sources: Mapping[str, SourceFile]
    calls: Calls


def derived_files(
    folder: str,
    function: str,
    sources: dict[str, str],
    calls: str,
    options: RunOptions,
    record_id: str,
    family: str,
) -> dict[str, str]:
    """The files of the case. What was left out, and any notes, are told even if there is no case."""
    found = {stage: SourceFile.named(name) for stage, name in sources.items()}
    derivation = Derivation(Bug(function, found, read_calls(calls)))
    verifier = Verifier(options)
    warn_if_unconfined(verifier.environment)
    try:
        with progress_of(folder) as progress:
            return derivation.files(record_id, family, verifier, progress)
    finally:
        warn_of_left_out(derivation.left_out)
        for note in derivation.notes:
            warn(note)


class Derivation:
    """Makes a case of a bug. Creating it reads the sources: `RefusedError` if a stage cannot stand alone."""

    def __init__(self, bug: Bug) -> None:
        self.left_out: list[LeftOut] = []
        self.notes: list[str] = []
        self._bug = bug
        if any(("method" in entry) != ("." in bug.function) for entry in bug.calls.entries):
            raise RefusedError(
                f"--calls holds calls of another kind than {bug.function}; record them with fmap capture"
            )
        taken = reserved_by(whole_harness())
        self._programs = {
            stage: program_of(source.files, source.path, bug.function, bug.calls.definitions, taken)
            for stage, source in bug.sources.items()
        }
        if self._programs["broken"].text == self._programs["fixed"].text:
            raise RefusedError(f"{bug.function}, with all that it uses, is the same in --broken and --fixed")

    def files(self, record_id: str, family: str, verifier: Verifier, progress: Progress) -> dict[str, str]:
        def doing(phase: str, steps: Steps[_Result]) -> _Result:
            with closing(in_phase(phase, verifier, progress).new_pool()) as pool:
                return run(pool, steps)

        options = verifier.sandbox.options
        fitting = Fitting(self._programs, options)
        self.left_out = fitting.left_out
        checks = doing("writing the checks", fitting.checks(self._bug.calls))
        self._refuse_if_no_failure(checks)
        self.notes = [f"{check.label}: {note}" for check in checks if (note := check.forms[0].note)]
        self.notes += [_ASKS_MORE.format(check.label) for check in checks if check.forms[0].is_strict][:1]
        scripts = _Scripts(self._programs, checks, Runner(options.runner))
        seen = doing("running the stages", scripts.seen_by_all())
        edit = None
        if "attempt" not in self._programs:
            edit, seen["attempt"] = doing("finding an attempt", self._generated(fitting, scripts, checks))
        fields = prose_of(self._bug.function, self._programs, seen, self._message(), edit)
        identity: dict[str, object] = {FORMAT_KEY: FORMAT, "id": record_id}
        if (target := self._programs["fixed"].target) not in DEFAULT_TARGETS:
            identity |= {TARGETS_FIELD: [target]}
        kin = {"family": family, "evaluation_group": family, "provenance": self._provenance()}
        return scripts.files() | {FIELDS_FILE: _PREFACE + _as_toml(identity | fields | kin)}

    def _refuse_if_no_failure(self, checks: Sequence[Check]) -> None:
        if not checks:
            raise RefusedError("no call could become a check; were they recorded on the code of --fixed?")
        for stage in self._programs:
            if stage != "fixed" and not any(check.is_failed_by(stage) for check in checks):
                raise RefusedError(f"--{stage} passes every check; add a test that it fails")

    def _generated(
        self, fitting: Fitting, scripts: _Scripts, checks: Sequence[Check]
    ) -> Steps[tuple[Mutation, _Seen]]:
        for text, edit in (yield from fitting.attempts(checks)):
            if seen := (yield from scripts.adopt_as_attempt(text)):
                return edit, seen
        raise RefusedError(
            "no small edit to --broken gives an attempt that fails alike in every run; give --attempt"
        )

    def _message(self) -> str:
        old, new = (self._bug.sources[stage].files for stage in ("broken", "fixed"))
        if not (isinstance(old, Commit) and isinstance(new, Commit)):
            return ""
        paths = [path for stage in ("broken", "fixed") for path in self._programs[stage].paths]
        return message_of_the_change(new.repository, old.oid, new.oid, paths)

    def _provenance(self) -> dict[str, str]:
        """`commit` is that of the fix. It is absent where the fix is only a file."""
        found: dict[str, str] = {}
        for stage, key in {"fixed": "commit", "broken": "broken_commit"}.items():
            if isinstance(commit := self._bug.sources[stage].files, Commit):
                found |= {"repository": public_name(commit.repository), key: commit.oid}
        return found


class _Scripts:
    """The stages as `pack` will run them."""

    def __init__(self, programs: Mapping[str, Program], checks: Sequence[Check], runner: Runner) -> None:
        self._programs, self._checks, self._runner = dict(programs), checks, runner

    def files(self) -> dict[str, str]:
        """The stages and `checks.py`.

        Definitions that the checks need go there, unless they differ by stage.
        """
        needs = {program.for_checks for program in self._programs.values()}
        shared = needs.pop() if len(needs) == 1 else ""
        texts = {
            f"{stage}.py": stage_file(_joined(program.text, "" if shared else program.for_checks))
            for stage, program in self._programs.items()
        }
        preamble = _joined(shared, imports_for(self._checks), harness())
        return texts | {CHECKS_FILE: checks_file(preamble, lines_of(self._checks))}

    def seen_by_all(self) -> Steps[dict[str, _Seen]]:
        """Run each whole script, and return its observations.

        Each check was tried alone, and they can come out otherwise together if the function keeps state.
        """
        runs = yield from together(ran(self._job(stage, 0)) for stage in self._programs)
        seen: dict[str, _Seen] = {}
        for stage, execution in zip(self._programs, runs, strict=True):
            if finding := lack_of_a_result(stage, execution):
                raise RefusedError(
                    f"the script of {stage} gives no result: {finding.code}: {finding.message}"
                )
            seen[stage] = observed(execution.stdout)
            failing = [item.check for item in seen[stage] if not item.passed]
            if bool(failing) is (stage == "fixed"):
                outcome = f"fails {brief(failing[0])}" if failing else "passes them all"
                raise RefusedError(f"when the checks run in one script, {stage} {outcome}")
        return seen

    def adopt_as_attempt(self, text: str) -> Steps[_Seen | None]:
        """Take this program as `attempt`, and return its observations.

        Gives None unless it fails a check, and its quick checks come out alike under each seed.
        """
        self._programs["attempt"] = replace(self._programs["broken"], text=text)
        quick = _Scripts(self._programs, [check for check in self._checks if check.is_quick], self._runner)
        jobs = [self._job("attempt", 0), *(quick._job("attempt", seed) for seed in SEEDS)]
        whole, *seeded = yield from together(map(ran, jobs))
        is_steady = whole.exit_code == 1 and len({execution.stdout for execution in seeded}) == 1
        seen = observed(whole.stdout)
        return seen if is_steady and len(seen) == len(self._checks) else None

    def _job(self, stage: str, seed: int) -> Job:
        files = self.files()
        return Job(with_includes(files[f"{stage}.py"], files.get).encode(), self._runner, seed)


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _as_toml(fields: Mapping[str, object]) -> str:
    """The fields as TOML. A lone surrogate from a docstring becomes `?`, since no file can hold it."""
    return tomli_w.dumps(fields, multiline_strings=True).encode(errors="replace").decode()
