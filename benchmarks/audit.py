"""Mutants a second: `fmap audit`, with its search for a telling call, beside mutmut.

Usage: python benchmarks/audit.py [--tasks N] [--bundled]
       python benchmarks/audit.py --against PATH/TO/fmap [--weakened] [--at-once] [-- AUDIT'S OPTIONS]

Both get the same functions and checks, and every core, and each makes its own mutants. Both are timed as
whole commands. The functions are HumanEval's (OpenAI, MIT), from the human-eval package, or the bundled ones.

With `--against`, the contender is another installed `fmap`, on the FX- records. It exits 1 unless both find
the same holes. Those records have none, so `--weakened` takes copies with most of their checks deleted.
"""

import argparse
import ast
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from human_eval.data import read_problems
from timing import FMAP, timed_fmap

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
    sources = {}
    for stage, body in bodies.items():
        function = re.sub(rf"(?<![.\w]){problem['entry_point']}\(", "solve(", problem["prompt"] + body)
        sources[stage] = SCRIPT.format(function=function, checks=checks)
    return recorded("HE-" + problem["task_id"].partition("/")[2], sources) if checks else None


def recorded(name: str, sources: dict[str, str]) -> dict[str, Any] | None:
    scripts, recordings = {}, {}
    for stage, source in sources.items():
        done = subprocess.run([sys.executable, "-I", "-S", "-"], input=source, capture_output=True, text=True)
        if done.stderr or (done.returncode == 0) != (stage == "fixed"):
            return None
        scripts[stage] = {"source": source, "sha256": hashlib.sha256(source.encode()).hexdigest()}
        recordings[stage] = {"exit_code": done.returncode, "stdout": done.stdout, **json.loads(done.stdout)}
    return {
        **dict.fromkeys(("title", "category", "contract", "root_cause"), name),
        "id": name,
        "checks": len(recordings["fixed"]["observations"]),
        "sha256": "0" * 64,
        "implementations": scripts,
        "verification": recordings,
    }


def weakened(path: Path, folder: Path) -> Path:
    """A copy with every third check, and the first that each failing stage fails."""
    record = json.loads(path.read_text())
    made = [record["verification"][stage]["observations"] for stage in ("broken", "attempt")]
    kept = {item["check"] for item in made[0][::3]}
    kept |= {next(item["check"] for item in own if not item["passed"]) for own in made}
    sources = {}
    for stage, script in record["implementations"].items():
        tree = ast.parse(script["source"])
        for node in list(tree.body):
            match node:
                case ast.Expr(ast.Call(ast.Name("check"), [ast.Constant(label), *_])) if label not in kept:
                    tree.body.remove(node)
        sources[stage] = ast.unparse(tree)
    if not (copy := recorded(record["id"].replace("FX", "WEAK"), sources)):
        raise SystemExit(f"{path} is no record without those checks")
    (folder / path.name).write_text(json.dumps(copy | {"oracle": record["oracle"]}))
    return folder / path.name


class Audited(NamedTuple):
    """`cpu_seconds` includes the sandbox's processes."""

    seconds: float
    cpu_seconds: float
    rows: list[dict[str, Any]]


def audited_by(fmap: Path, arguments: list[str | Path]) -> Audited:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([fmap, "audit", *arguments, "--format", "json"], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{fmap} exited {process.returncode}")
        output.seek(0)
        return Audited(seconds, usage.ru_utime + usage.ru_stime, json.load(output)["records"])


def holes_in(row: dict[str, Any]) -> set[tuple[str, ...]]:
    """Each wrong repair with its proof. The check that is suggested for it may be worded in any way."""
    return {(hole["call"], hole["code"], hole["expected"], hole["got"]) for hole in row["survivors"]}


def beside_another_fmap(other: Path, arguments: list[str | Path], *, at_once: bool) -> None:
    with ThreadPoolExecutor(2 if at_once else 1) as threads:
        ours, theirs = threads.map(audited_by, (FMAP, other), [arguments] * 2)
    print("| Tool | Mutants | Killed | Holes | Seconds | Of the processor |\n" + "| --- " * 6 + "|")
    for fmap, (seconds, cpu_seconds, rows) in ((FMAP, ours), (other, theirs)):
        mutants, killed = (sum(row[name] for row in rows) for name in ("mutants", "killed"))
        holes = sum(len(row["survivors"]) for row in rows)
        print(f"| {fmap} | {mutants:,} | {killed:,} | {holes:,} | {seconds:.1f} | {cpu_seconds:.1f} |")
    shares = ours.seconds / theirs.seconds, ours.cpu_seconds / theirs.cpu_seconds
    print("\nOurs takes {:.0%} of the time, and {:.0%} of the processor's.".format(*shares))
    differences = []
    for own, rival in zip(ours.rows, theirs.rows, strict=True):
        if not own["mutants"]:
            differences.append(f"{own['id']} was not audited: {own['reason']}")
        if any(own[name] != rival[name] for name in ("status", "mutants", "never_run")):
            differences.append(f"{own['id']}: its status, its mutants or the lines that never run differ")
        for fmap, one, another in ((FMAP, own, rival), (other, rival, own)):
            alone = sorted(holes_in(one) - holes_in(another))
            differences += (f"{own['id']}: only {fmap} reports {call:.100}" for call, *_ in alone)
    if differences:
        raise SystemExit("\n".join(differences))
    print("Both find the same holes.")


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
    parser.add_argument("--against", type=Path, help="another fmap, in place of mutmut")
    parser.add_argument("--records", default="FX-*.json", help="a pattern, for --against")
    parser.add_argument("--weakened", action="store_true", help="delete checks, so that there are holes")
    parser.add_argument("--at-once", action="store_true", help="run both together, so that they share a load")
    parser.add_argument("for_audit", nargs="*", help="options for both audits")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.against:
            records = sorted(BUNDLED.glob(options.records))
            records = [weakened(path, Path(name)) for path in records] if options.weakened else records
            beside_another_fmap(options.against, [*records, *options.for_audit], at_once=options.at_once)
            return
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
