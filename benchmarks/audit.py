"""Mutants a second: `fmap audit`, with its search for a telling call, beside mutmut.

Usage: python benchmarks/audit.py [--tasks N] [--bundled]

Both get the same functions and checks, and every core, and each makes its own mutants. Both are timed as
whole commands. The functions are HumanEval's (OpenAI, MIT), from the human-eval package, or the bundled ones.
"""

import argparse
import ast
import hashlib
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from human_eval.data import read_problems
from timing import timed_fmap

import failuremap
from failuremap.grading.reference import of_a_stage
from failuremap.grading.script_parts import Parts
from failuremap.guest.grading_messages import HOOKS

BUNDLED = Path(__file__).resolve().parents[1] / "records"
SCRIPT = """{function}
import json
observations = []
def check(label, actual, expected):
    observations.append(dict(check=label, actual=actual, expected=expected, passed=actual == expected))
{checks}
passed = all(item["passed"] for item in observations)
print(json.dumps(dict(observations=observations, passed=passed)))
raise SystemExit(0 if passed else 1)
"""
TEST = """import pytest
from subjects import {module}

SCRIPT = compile({script!a}, "script", "exec")

@pytest.mark.parametrize("n", {variants})
def test_variant(n):
    with pytest.raises(SystemExit) as end:
        exec(SCRIPT, dict(zip({hooks}, (n, {module}.solve, lambda: None)), __name__="__main__"))
    assert end.value.code == 0
"""
# By default it waits 15 seconds for a mutant that hangs, and that would be most of its time.
SETTINGS = """[tool.mutmut]
source_paths = ["subjects"]
timeout_constant = 0.2
timeout_multiplier = 5.0
"""


def calls_of(problem: dict[str, str]) -> Iterator[str]:
    """A check for each of its assertions that compares a call with a literal."""
    for node in ast.walk(ast.parse(problem["test"])):
        match node:
            case ast.Assert(ast.Compare(ast.Call(ast.Name("candidate")) as call, [ast.Eq()], [expected])):
                if not any(
                    isinstance(part, ast.Name) for item in (*call.args, expected) for part in ast.walk(item)
                ):
                    arguments = ", ".join(map(ast.unparse, call.args))
                    yield f"check('line {node.lineno}', solve({arguments}), {ast.unparse(expected)})"


def record_of(problem: dict[str, str]) -> dict[str, Any] | None:
    bodies = {
        "broken": "    return '?'\n",
        "attempt": "    return '!'\n",
        "fixed": problem["canonical_solution"],
    }
    checks = "\n".join(calls_of(problem))
    scripts, recordings = {}, {}
    for stage, body in bodies.items():
        function = re.sub(rf"(?<![.\w]){problem['entry_point']}\(", "solve(", problem["prompt"] + body)
        source = SCRIPT.format(function=function, checks=checks)
        done = subprocess.run([sys.executable, "-I", "-S", "-"], input=source, capture_output=True, text=True)
        if not checks or done.stderr or (done.returncode == 0) != (stage == "fixed"):
            return None
        scripts[stage] = {"source": source, "sha256": hashlib.sha256(source.encode()).hexdigest()}
        recordings[stage] = {"exit_code": done.returncode, "stdout": done.stdout, **json.loads(done.stdout)}
    return {
        **dict.fromkeys(("title", "category", "contract", "root_cause"), problem["task_id"]),
        "id": "HE-" + problem["task_id"].partition("/")[2],
        "checks": len(recordings["fixed"]["observations"]),
        "sha256": "0" * 64,
        "implementations": scripts,
        "verification": recordings,
    }


def by_fmap(records: list[Path]) -> tuple[int, float]:
    cost = timed_fmap("audit", *records, "--format", "json")
    return sum(row["mutants"] for row in json.loads(cost.stdout)["records"]), cost.seconds


def by_mutmut(records: list[Path], project: Path) -> tuple[int, float]:
    for folder in ("subjects", "tests"):
        (project / folder).mkdir(parents=True)
    (project / "subjects/__init__.py").touch()
    for record in failuremap.load(*records):
        module, parts = record.id.lower().replace("-", "_"), Parts.of(record)
        spec = parts.spec()
        program = of_a_stage(parts, "fixed", spec.helpers, "")
        # The helpers are given as text, so that mutmut leaves them alone as fmap does.
        (project / f"subjects/{module}.py").write_text(f"exec({program.given!a})\n{program.own}")
        variants = [None] if parts.broken.n is None else [1, 2, 3, 4, 5]
        test = TEST.format(module=module, script=spec.checks, variants=variants, hooks=HOOKS)
        (project / f"tests/test_{module}.py").write_text(test)
    (project / "pyproject.toml").write_text(SETTINGS)
    start = time.perf_counter()
    # Some mutants eat memory without end, and mutmut sets no limit of its own.
    command = ["prlimit", f"--as={1 << 31}", Path(sys.executable).with_name("mutmut"), "run"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True)
    return int(re.findall(r"(\d+)/\d+ ", done.stdout)[-1]), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=40, help="spread evenly over HumanEval")
    parser.add_argument("--bundled", action="store_true", help="take the FX- records instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        records = sorted(BUNDLED.glob("FX-*.json")) if options.bundled else []
        problems = [] if options.bundled else list(read_problems().values())
        for record in filter(None, map(record_of, problems[:: max(1, len(problems) // options.tasks)])):
            records.append(Path(name, f"{record['id']}.json"))
            records[-1].write_text(json.dumps(record))
        results = {"`fmap audit`": by_fmap(records), "mutmut": by_mutmut(records, Path(name, "project"))}
    print(f"{len(records)} functions\n")
    print("| Tool | Mutants | Seconds | Mutants a second |\n| --- | --- | --- | --- |")
    for tool, (mutants, seconds) in results.items():
        print(f"| {tool} | {mutants:,} | {seconds:.1f} | {mutants / seconds:.1f} |")


if __name__ == "__main__":
    main()
