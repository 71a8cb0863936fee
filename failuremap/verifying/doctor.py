"""What `fmap doctor` finds.

What confinement this machine gives, shown by running scripts in it.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import TextIO

from failuremap.errors import SandboxError
from failuremap.pools import steps
from failuremap.pools.local_pool import LocalPool, usable_cores
from failuremap.sandbox import choice
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.options import Environment, Runner, RunOptions
from failuremap.writing.escaping import json_text


@dataclass(frozen=True, slots=True)
class SandboxProbe:
    """One real run under one runner, and whether it went as it should."""

    runner: str
    claim: str
    holds: bool
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Checkup:
    """`missing` is what the kernel lacks. `engine` names the wasm engine, or says why there is none."""

    environment: Environment
    executable: str
    kernel: str
    engine: str
    jobs: int
    missing: tuple[str, ...]
    probes: tuple[SandboxProbe, ...]

    @property
    def healthy(self) -> bool:
        return self.environment.confined and all(probe.holds for probe in self.probes)


_SCRIPT = """
import os, sys
canary = {canary!r}
sys.modules.pop("_socket", None)  # the engine puts a stand-in there
import _socket
try:
    {act}
except {refusals}:
    print("refused")
else:
    print("done")
"""
# In WebAssembly, the host's files and the calls for processes are not there at all.
_REFUSALS_IN_WASM = "(PermissionError, FileNotFoundError, AttributeError)"
# Each act is harmless if it succeeds: the canary is a file made for the purpose.
_PROBES = (
    ("can write to its scratch folder", "open('note', 'w').close()", b"done\n"),
    ("cannot read your files", "open(canary).close()", b"refused\n"),
    ("cannot change your files", "open(canary, 'r+').close()", b"refused\n"),
    ("cannot open a socket", "_socket.socket().close()", b"refused\n"),
    ("cannot start a process", "os.fork() or os._exit(0)", b"refused\n"),
    ("cannot signal a process", "os.kill(os.getppid(), 0)", b"refused\n"),
)


def check_up(options: RunOptions) -> Checkup:
    """Try each sandbox that can confine here.

    The result's `environment` is the one that `verify` would use.
    """
    chosen: choice.AnySandbox | None = None
    executable, missing, probes = "", [choice.NO_KERNEL_SANDBOX], list[SandboxProbe]()
    if choice.HAS_A_KERNEL_SANDBOX:
        chosen = kernel = choice.in_the_kernel(replace(options, allow_unconfined=True))
        executable, missing = kernel.interpreter.executable, list(kernel.support.missing)
        probes += () if missing else _probe(kernel, (Runner.FORK, Runner.SPAWN), "PermissionError")
    try:
        wasm = choice.in_webassembly(options)
    except SandboxError as error:
        if chosen is None:
            raise SandboxError(f"{choice.NO_KERNEL_SANDBOX}; and {error}") from None
        engine = str(error)
    else:
        engine = f"{wasm.installation.engine}, with Python {wasm.python}"
        probes += _probe(wasm, (Runner.WASM,), _REFUSALS_IN_WASM)
        if chosen is None or (missing and not options.python):
            chosen, executable = wasm, "in WebAssembly"
    return Checkup(
        environment=chosen.environment,
        executable=executable,
        kernel=_system(),
        engine=engine,
        jobs=usable_cores(),
        missing=tuple(missing),
        probes=tuple(probes),
    )


def _system() -> str:
    if sys.platform == "win32":
        return "Windows {}.{}.{}".format(*sys.getwindowsversion())
    system = os.uname()
    return f"{system.sysname} {system.release} {system.machine}"


def _probe(sandbox: choice.AnySandbox, runners: Sequence[Runner], refusals: str) -> Iterator[SandboxProbe]:
    probes = list(product(runners, _PROBES))
    with tempfile.TemporaryDirectory(prefix="fmap-canary-") as folder, LocalPool(sandbox) as pool:
        (canary := Path(folder, "canary")).touch()
        jobs = [
            Job(_SCRIPT.format(canary=str(canary), act=act, refusals=refusals).encode(), runner)
            for runner, (_, act, _) in probes
        ]
        runs = steps.run(pool, steps.executions_of(jobs))
    for (runner, (claim, _, expected)), run in zip(probes, runs, strict=True):
        said = run.cause or (run.stdout + run.stderr).decode(errors="replace").strip().rpartition("\n")[2]
        yield SandboxProbe(runner, claim, run.stdout == expected, said)


def write_checkup(checkup: Checkup, stream: TextIO) -> None:
    fields = asdict(checkup)
    stream.write(
        json_text({"healthy": checkup.healthy, **fields.pop("environment"), **fields}, indent=2) + "\n"
    )
