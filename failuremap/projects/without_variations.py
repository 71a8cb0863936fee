"""A project's record with no trace of its variations, whose inputs a repair could read in the test files."""

from __future__ import annotations

import ast
from dataclasses import replace

from failuremap.projects.project_script import TESTS, VARIATIONS, ProjectScript
from failuremap.projects.varied_tests import body_holding, functions_in
from failuremap.record.record import Record
from failuremap.syntax.parsing import tree_or_none


def without_variations(record: Record) -> Record:
    """Its scripts no longer fit their digests, so verify it first. Other kinds stay as they are."""
    stages = (
        replace(stage, source=_only_the_tests(script).source())
        if (script := ProjectScript.of(record, stage.name)) and script.checks.get(VARIATIONS)
        else stage
        for stage in record.stages
    )
    return replace(record, stages=tuple(stages))


def _only_the_tests(script: ProjectScript) -> ProjectScript:
    varied = _tests_of(script, VARIATIONS) - _tests_of(script, TESTS)
    files = dict(script.files)
    for path, text in script.files.items():
        # A class may inherit its tests from another file, so they are found by name alone.
        if isinstance(text, str) and any(name in text for name in varied) and (tree := tree_or_none(text)):
            found = [function for function in functions_in(tree).values() if function.name in varied]
            for function in found:
                body_holding(tree, function).remove(function)
            if found and path not in script.sources:
                files[path] = ast.unparse(tree) + "\n"
    return replace(script, files=files, checks={TESTS: script.checks.get(TESTS, ())})


def _tests_of(script: ProjectScript, n: int) -> set[str]:
    return {run.test.rpartition("::")[2] for check in script.checks.get(n, ()) for run in check.tries}
