"""One commit on its way to a record: learn its tests, write the checks, and try the record in every way."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from failuremap.mining import chosen_checks, example, pruning
from failuremap.mining.commit_files import CommitFiles
from failuremap.mining.fix import Fix
from failuremap.mining.learning import Learnt, Lessons, learnt
from failuremap.mining.near_misses import near_miss
from failuremap.mining.project_layout import module_name
from failuremap.mining.prompt_code import code_to_show
from failuremap.mining.record_fields import contract_of
from failuremap.mining.skips import Reason, SkippedError
from failuremap.mining.steadiness import steady
from failuremap.mining.suite import drop_parameters
from failuremap.pools.steps import Steps
from failuremap.projects.mends import Files, Mend, mends_of
from failuremap.projects.project_prompt import LONGEST_PROMPT, ROOM_FOR_WORDS
from failuremap.projects.project_script import (
    TESTS,
    VARIATIONS,
    Check,
    ProjectScript,
    Try,
)
from failuremap.projects.varied_tests import Function, functions_in
from failuremap.record.record import PROJECT_FIELD, PROJECT_FORMAT
from failuremap.sandbox.options import Runner
from failuremap.syntax.parsing import LARGEST_SOURCE

_SMALL_PACKAGE = 150_000  # bytes; all of such a package is kept, since a repair may import more of it
_ROOM_FOR_FILES = LARGEST_SOURCE * 3 // 4
_LONGEST_EXAMPLE = 12_000
_MOST_EXAMPLES = 3
_LONGEST_WHOLE_TEST, _LONGEST_DATA = 3_000, 500
_NO_VARIATIONS = (
    "No variation of the example tells broken from fixed, so only the checks stop a special case."
)
_MISSING_MODULE = re.compile(r"No module named '(\w+)")


@dataclass(frozen=True, slots=True)
class Mined:
    """The script of each stage, and the record's fields that come from its code and tests."""

    scripts: Mapping[str, ProjectScript]
    module: str
    symptom: str
    fields: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class _Example:
    """A test that is cut down to its first failure. The `words` are those of the `whole`."""

    case: Learnt
    function: Function
    text: str
    whole: str
    words: frozenset[str]


class CommitMining:
    """Raises `SkippedError` from whichever step shows that the commit can give no record."""

    def __init__(self, found: CommitFiles, runner: Runner) -> None:
        self._found, self._runner = found, runner
        self._texts = found.suite.for_learning(found.ranks.keys())
        self._before, self._after = Lessons(), Lessons()

    def mined(self) -> Steps[Mined]:
        mended, passing = yield from self._learnt()
        fix = self._fix_as_far_as_loaded()
        examples = sorted(
            self._examples(mended), key=lambda item: (bool(item.words & fix.new_words), len(item.text))
        )
        refusal = SkippedError(Reason.TOO_LARGE, "each failing test is too long to show")
        for shown in [item for item in examples if len(item.text) <= _LONGEST_EXAMPLE][:_MOST_EXAMPLES]:
            try:
                return (yield from self._around(shown, fix, mended, passing))
            except SkippedError as error:
                if error.reason is not Reason.UNSTABLE:
                    raise
                refusal = error
        raise refusal

    def _learnt(self) -> Steps[tuple[list[Learnt], list[Learnt]]]:
        found = self._found
        script = ProjectScript({**found.files, **self._texts}, found.folders, (), {})
        fixed = replace(script, mends=mends_of(script.files, found.fix.hunks))
        asked = found.entries, found.ranks, list(found.fix.changes), self._runner
        self._after = yield from learnt(fixed, *asked)
        if not (cases := chosen_checks.worth_trying_before(self._after, found.fix, found.ranks)):
            raise self._why_no_test_shows_it(Reason.TESTS_FAIL)
        self._before = yield from learnt(script, *asked, [(case.test, case.case) for case in cases])
        mended, passing = chosen_checks.chosen(cases, self._before, found.fix)
        if not mended:
            is_any_mended = any(case.error for case in self._before.cases.values())
            raise (
                SkippedError(Reason.UNSTABLE)
                if is_any_mended
                else self._why_no_test_shows_it(Reason.NOTHING_MENDED)
            )
        return mended, passing

    def _why_no_test_shows_it(self, otherwise: Reason) -> SkippedError:
        changed = {name for name, rank in self._found.ranks.items() if rank == 0}
        cases = [case for case in self._after.cases.values() if case.test.rpartition("::")[2] in changed]
        failures = [f"{case.test}: {case.cause}" for case in cases if case.error not in ("", "Skipped")]
        if otherwise is Reason.TESTS_FAIL:
            failures += self._after.load_errors
        packages = {name for text in failures for name in _MISSING_MODULE.findall(text)}
        if changed - {case.test.rpartition("::")[2] for case in cases} or otherwise is Reason.TESTS_FAIL:
            packages |= self._found.suite.other_packages
        if packages:
            return SkippedError(Reason.NEEDS_A_PACKAGE, ", ".join(sorted(packages)))
        return SkippedError(Reason.TESTS_FAIL, failures[0]) if failures else SkippedError(otherwise)

    def _opened(self) -> set[str]:
        cases = (case for lessons in (self._before, self._after) for case in lessons.cases.values())
        return {path for case in cases for path in case.opened}

    def _fix_as_far_as_loaded(self) -> Fix:
        opened = self._opened()
        return Fix({path: change for path, change in self._found.fix.changes.items() if path in opened})

    def _examples(self, mended: Sequence[Learnt]) -> Iterable[_Example]:
        trees = self._found.suite.trees({name for case in mended for name in _names_of(case)})
        for case in mended:
            if case.file in trees and (function := functions_in(trees[case.file]).get(case.definition)):
                failure = self._before.cases[case.test, case.case]
                own = example.cut_down(function, example.failing_statement(self._texts[case.file], failure))
                text, whole = (example.text_of(item, case, trees) for item in (own, function))
                yield _Example(case, own, text, whole, frozenset(re.findall(r"\w+", whole)))

    def _around(self, shown: _Example, fix: Fix, mended: list[Learnt], passing: list[Learnt]) -> Steps[Mined]:
        """The record whose prompt shows this example."""
        targets = _targets(fix, shown)
        names = list(dict.fromkeys(name for own in targets.values() for name in own))
        cases = [shown.case, *(case for case in mended if case is not shown.case), *passing]
        texts, checks, run = self._written(cases, shown, fix.new_words - shown.words)
        files = self._kept_files(texts, fix)
        pieces = [piece for change in fix.changes.values() for piece in change.pieces(names)]
        broken = ProjectScript(files, self._found.folders, mends_of(files, [], pieces), {TESTS: checks})
        fixed = mends_of(files, fix.hunks, pieces)
        if len(broken.source()) > LARGEST_SOURCE - 100_000:
            raise SkippedError(Reason.TOO_LARGE, "its script would be larger than 1 MiB")
        checks, faults = yield from steady(broken, fixed, self._runner)
        broken = replace(broken, checks={TESTS: checks})
        attempt = yield from near_miss(broken, fix, fixed, list(map(bool, faults)), self._runner)
        definition = shown.case.definition + example.SUFFIX
        more, varied = yield from example.with_variations(
            broken, fixed, shown.case.file, definition, run, self._runner
        )
        contract = contract_of(targets, self._text_of(shown, fix, has_variations=bool(varied)), faults[0])
        changes = [fix.changes[path] for path in targets]
        if not (code := code_to_show(changes, names, files, LONGEST_PROMPT - ROOM_FOR_WORDS - len(contract))):
            raise SkippedError(
                Reason.TOO_LARGE, f"the code to mend does not fit a prompt of {LONGEST_PROMPT:,} characters"
            )
        broken = replace(
            broken,
            files={**files, **more},
            checks={TESTS: checks, VARIATIONS: chosen_checks.with_distinct_labels(varied)},
        )
        stages: dict[str, tuple[Mend, ...]] = {
            "broken": broken.mends,
            "attempt": attempt.mends,
            "fixed": fixed,
        }
        return Mined(
            {stage: replace(broken, mends=mends) for stage, mends in stages.items()},
            module_name(next(iter(targets)), self._found.tree),
            f"It fails {sum(map(bool, faults))} of {len(checks)} checks, such as {checks[0].label}.",
            {
                "contract": contract,
                "targets": names,
                "failed_approach": attempt.description,
                PROJECT_FIELD: {"format": PROJECT_FORMAT, "shown": code},
            }
            | ({} if varied else {"limitations": _NO_VARIATIONS}),
        )

    def _text_of(self, shown: _Example, fix: Fix, *, has_variations: bool) -> str:
        """The whole test is fairer. But with no variations, only its other assertions stop a special case."""
        is_needed = not (fix.new_words & shown.words) <= set(re.findall(r"\w+", shown.text))
        is_whole = is_needed or (has_variations and len(shown.whole) <= _LONGEST_WHOLE_TEST)
        data = [
            f"# The file {path} holds {content!r}"
            for path in shown.case.opened
            if not path.endswith((".py", "METADATA"))
            if len(content := self._found.files.get(path, "")) < _LONGEST_DATA
        ]
        rest = [] if is_whole or shown.whole == shown.text else ["# The test has further assertions."]
        return "\n".join([*data[:3], shown.whole if is_whole else shown.text, *rest])

    def _written(
        self, cases: Sequence[Learnt], shown: _Example, unguessable: set[str]
    ) -> tuple[dict[str, str], list[Check], Try]:
        """The files of tests as the record has them, the checks, and the run of the example alone."""
        suite = self._found.suite
        trees = suite.trees({name for case in cases for name in _names_of(case)})
        functions = {
            (path, name): node for path, tree in trees.items() for name, node in functions_in(tree).items()
        }
        cases = [
            case
            for case in cases
            if (own := functions.get((case.file, case.definition)))
            if case is shown.case or unguessable.isdisjoint(pruning.words_in(own))
        ]
        sites = suite.sites(trees)
        modes = chosen_checks.modes_of(cases, sites)
        cut = example.placed_after(
            trees[shown.case.file], functions[shown.case.file, shown.case.definition], shown.function
        )
        suite.close(trees, modes)
        keeps_tables = {(case.file, case.definition) for case in cases if _needs_its_table(case)}

        def run_of(case: Learnt, function: Function, suffix: str = "") -> Try:
            demands = chosen_checks.demands_of(case, sites, modes)
            if demands is None:
                raise SkippedError(Reason.UNSTABLE)
            if _needs_its_table(case) if suffix else (case.file, case.definition) in keeps_tables:
                return Try(case.test + suffix, case.case, {}, demands)
            read = drop_parameters(function, case.parameters)
            return Try(case.test + suffix, 0, {name: str(case.parameters[name]) for name in read}, demands)

        usable = [
            case
            for case in cases
            if case is shown.case or chosen_checks.demands_of(case, sites, modes) is not None
        ]
        checks = [
            chosen_checks.check_of(case, run_of(case, functions[case.file, case.definition]))
            for case in usable
        ]
        run = run_of(shown.case, cut, example.SUFFIX)
        words = {
            cut.name,
            *(word for case in usable for word in (*case.test.split("::")[1:], *_names_of(case))),
        }
        pruning.keep_what_is_used(trees.values(), words)
        entries = {case.test.partition("::")[0] for case in usable}
        texts = {
            path: pruning.text_of(tree)
            for path, tree in trees.items()
            if path in entries or posixpath.basename(path)[:-3] in (*words, "conftest", "__init__")
        }
        return texts, chosen_checks.with_distinct_labels(checks), run

    def _kept_files(self, tests: Mapping[str, str], fix: Fix) -> Files:
        """The tests, the modules that they loaded, and the data that they read, the smallest first."""
        files, opened = self._found.files, self._opened()
        homes = tuple({f"{posixpath.dirname(path)}/" for path in (*fix.changes, *tests)} - {"/"})
        near = [path for path in files if path.startswith(homes)]
        if sum(len(files[path]) for path in near) <= _SMALL_PACKAGE:
            opened.update(near)
        kept = {path: files[path] for path in opened if path in files and path.endswith(".py")} | dict(tests)
        room = _ROOM_FOR_FILES - sum(map(len, kept.values()))
        for path in sorted((opened & files.keys()) - kept.keys(), key=lambda path: (len(files[path]), path)):
            if (room := room - len(repr(files[path]))) >= 0:
                kept[path] = files[path]
        return kept


def _needs_its_table(case: Learnt) -> bool:
    return not (case.has_own_tables and chosen_checks.are_literals(case.parameters))


def _names_of(case: Learnt) -> tuple[str, ...]:
    return case.test.rpartition("::")[2], *case.definition.split(".")


def _targets(fix: Fix, shown: _Example) -> dict[str, list[str]]:
    """By file, the most changed first. A name that the fix coins is one only if the example shows it."""
    changes = sorted(
        fix.changes.values(), key=lambda change: -sum(len(hunk.lines) + 1 for hunk in change.hunks)
    )
    coined = fix.new_words & shown.words
    targets = {change.path: [*change.targets, *sorted(change.defined_anew & coined)] for change in changes}
    if not any(targets.values()):
        raise SkippedError(Reason.NO_TARGET)
    return {path: names for path, names in targets.items() if names}
