"""What confinement this machine gives, shown by running scripts in it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

from failuremap.model.checkup import Checkup, SandboxProbe
from failuremap.model.execution import Job
from failuremap.model.options import Runner, RunOptions
from failuremap.runner.cores import usable_cores
from failuremap.workflows import steps
from failuremap.workflows.verify import prepare_sandbox

if TYPE_CHECKING:
    from failuremap.sandbox.setup import Sandbox

_SCRIPT = """
import os, socket
canary = {canary!r}
try:
    {act}
except PermissionError:
    print("refused")
else:
    print("done")
"""
# Each act is harmless if it succeeds: the canary is a file made for the purpose.
_PROBES = (
    ("can write to its scratch folder", "open('note', 'w').close()", b"done\n"),
    ("cannot read your files", "open(canary).close()", b"refused\n"),
    ("cannot change your files", "open(canary, 'a').close()", b"refused\n"),
    ("cannot open a socket", "socket.socket().close()", b"refused\n"),
    ("cannot start a process", "os.fork() or os._exit(0)", b"refused\n"),
    ("cannot signal a process", "os.kill(os.getppid(), 0)", b"refused\n"),
)


def check_up(options: RunOptions) -> Checkup:
    """Nothing runs where confinement is incomplete."""
    sandbox = prepare_sandbox(replace(options, allow_unconfined=True))
    missing, system = sandbox.support.missing, os.uname()
    return Checkup(
        environment=sandbox.environment,
        executable=sandbox.interpreter.executable,
        kernel=f"{system.sysname} {system.release} {system.machine}",
        jobs=usable_cores(),
        missing=missing,
        probes=() if missing else tuple(_probe(sandbox)),
    )


def _probe(sandbox: Sandbox) -> Iterator[SandboxProbe]:
    from failuremap.runner.local import LocalPool

    probes = list(product(Runner, _PROBES))
    with tempfile.NamedTemporaryFile(prefix="fmap-canary-") as canary, LocalPool(sandbox) as pool:
        jobs = [
            Job(_SCRIPT.format(canary=canary.name, act=act).encode(), runner)
            for runner, (_, act, _) in probes
        ]
        runs = steps.run(pool, steps.executions_of(jobs))
    for (runner, (claim, _, expected)), run in zip(probes, runs, strict=True):
        said = run.cause or (run.stdout + run.stderr).decode(errors="replace").strip().rpartition("\n")[2]
        yield SandboxProbe(runner, claim, run.stdout == expected, said)
