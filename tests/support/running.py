"""Ways to run the product: the command, the API, and the pool under them."""

import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import failuremap
from failuremap.pools.local_pool import LocalPool
from failuremap.sandbox.choice import prepare
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.options import RunOptions
from tests.support import forked
from tests.support.records import ROOT, save

FMAP = [str(Path(sys.executable).with_name("fmap"))]
WAITS_TO_BE_RELEASED = "import os, time\nos.mkdir('held')\nwhile os.path.exists('held'): time.sleep(0.01)"


def environment(**changes):
    inherited = {key: value for key, value in os.environ.items() if key not in ("COLUMNS", "FORCE_COLOR")}
    return {**inherited, **changes}


def fmap(*arguments, env=None, cwd=ROOT, prefix=(), **options):
    """Forked for speed, unless the test sets something that only a new interpreter would take in."""
    words, common = list(map(str, arguments)), {"cwd": cwd, "env": environment(**env or {}), "timeout": 300}
    if prefix or options or any(name.startswith(("PYTHON", "LANG", "LC_", "LD_")) for name in env or ()):
        done = subprocess.run(
            [*prefix, *FMAP, *words], capture_output=True, encoding="utf-8", **common, **options
        )
    else:
        done = forked.run(words, **common)
    assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
    return done


def start_fmap(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*FMAP, *map(str, arguments)], env=environment(), text=True, **pipes | options)


def fmap_after(preamble, *arguments, **options):
    """The command, in an interpreter that has first run `preamble`."""
    program = f"import sys; from failuremap.cli.main import main\n{textwrap.dedent(preamble)}\nmain()"
    return subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True, **options
    )


def watched(event, *arguments, **options):
    """The finished command, and the arguments of each audit event of this kind that it raised."""
    hook = f"lambda name, args: name == {event!r} and print('seen', *args[:2], file=sys.stderr)"
    done = fmap_after(f"sys.addaudithook({hook})", *arguments, **options)
    return done, [line[5:] for line in done.stderr.splitlines() if line.startswith("seen ")]


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def report(*arguments, **options):
    done = fmap("verify", *arguments, "--format", "json", **options)
    return done.returncode, strict_json(done.stdout)


def verify_one(tmp_path, record, **options):
    (row,) = failuremap.verify(save(tmp_path, record), **{"jobs": 1} | options).records
    return row


def codes(row, severity="error"):
    findings = row["findings"] if isinstance(row, dict) else [_fields(item) for item in row.findings]
    return {finding["code"] for finding in findings if finding["severity"] == severity}


def _fields(finding):
    return {"code": finding.code, "severity": finding.severity}


def execute(sources, runner="fork", **options):
    """The execution of each source, in order, straight from the pool: no second opinion from `spawn`."""
    done = {}
    with LocalPool(prepare(RunOptions(**options))) as pool:
        for index, source in enumerate(sources):
            content = source if isinstance(source, bytes) else source.encode()
            pool.submit(Job(content, runner), partial(done.__setitem__, index))
        while len(done) < len(sources):
            pool.wait()
    return [done[index] for index in range(len(sources))]


def held_in(folder):
    return list(folder.glob("fmap-*/held"))


def release(folder):
    for mark in held_in(folder):
        with suppress(FileNotFoundError):
            mark.rmdir()


def commands_using(folder):
    """By pid, the command lines of the servers and scripts whose scratch folder is in `folder`."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(f"\0{folder}/fmap-") in (line := (entry / "cmdline").read_bytes()):
                found[int(entry.name)] = os.fsdecode(line).split("\0")
    return found


def processes_using(folder):
    return list(commands_using(folder))


def parent_of(pid):
    """None if the process has gone, as any may at any moment."""
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    return None


def children():
    """The pids of this process's children, living or not yet waited for."""
    return {int(entry.name) for entry in Path("/proc").glob("[0-9]*") if parent_of(entry.name) == os.getpid()}


def eventually(condition, seconds=60, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause)
    return value
