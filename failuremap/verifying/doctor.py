"""`fmap doctor`: what confinement this machine gives, shown by running scripts in it."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby, product
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from failuremap.pools import steps
from failuremap.pools.local_pool import LocalPool, usable_cores
from failuremap.sandbox import choice
from failuremap.sandbox.backend import Sandbox
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.options import Capabilities, Environment, RunOptions
from failuremap.writing.escaping import json_text

if TYPE_CHECKING:
    from failuremap.writing.terminal import Terminal

_SCRIPT = """
import os, sys
canary = {canary!r}
sys.modules.pop("_socket", None)  # the engine puts a stand-in there
import _socket
try:
    {act}
except ({refusals}):
    print("refused")
else:
    print("done")
"""
# Each act is harmless if it succeeds: the canary is a file made for the purpose.
_PROBES = (
    ("can write to its scratch folder", "open('note', 'w').close()", b"done\n"),
    ("cannot read your files", "open(canary).close()", b"refused\n"),
    ("cannot change your files", "open(canary, 'r+').close()", b"refused\n"),
    ("cannot open a socket", "_socket.socket().close()", b"refused\n"),
    ("cannot start a process", "os.fork() or os._exit(0)", b"refused\n"),
    ("cannot signal a process", "os.kill(os.getppid(), 0)", b"refused\n"),
)
_ABSENT = ("unavailable", "red")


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
    capabilities: Capabilities
    executable: str
    kernel: str
    engine: str
    jobs: int
    missing: tuple[str, ...]
    probes: tuple[SandboxProbe, ...]

    @property
    def healthy(self) -> bool:
        return self.environment.confined and all(probe.holds for probe in self.probes)


def check_up(options: RunOptions) -> Checkup:
    """Try each sandbox that can confine here.

    The result's `environment` is the one that `verify` would use.
    """
    found = choice.inventory(options)
    return Checkup(
        environment=found.chosen.environment,
        capabilities=found.chosen.capabilities,
        executable=found.executable,
        kernel=_system(),
        engine=found.engine,
        jobs=usable_cores(),
        missing=found.missing,
        probes=tuple(probe for sandbox in found.confining for probe in _probe(sandbox)),
    )


def _system() -> str:
    if sys.platform == "win32":
        return "Windows {}.{}.{}".format(*sys.getwindowsversion())
    system = os.uname()
    return f"{system.sysname} {system.release} {system.machine}"


def _probe(sandbox: Sandbox) -> Iterator[SandboxProbe]:
    refusals = ", ".join(sandbox.capabilities.refusals)
    probes = list(product(sandbox.capabilities.runners, _PROBES))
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
    del fields["capabilities"]
    stream.write(
        json_text({"healthy": checkup.healthy, **fields.pop("environment"), **fields}, indent=2) + "\n"
    )


def print_checkup(terminal: Terminal, checkup: Checkup) -> None:
    environment = checkup.environment
    facts: dict[str, str | tuple[str, str]] = {
        "fmap": environment.fmap,
        "Python": f"{environment.python} ({checkup.executable})",
        "Kernel": checkup.kernel,
        "Landlock": f"ABI {environment.landlock_abi}" if environment.landlock_abi else _ABSENT,
        "seccomp": "available" if "seccomp" in environment.isolation else _ABSENT,
        "wasm": checkup.engine,
        "Jobs": str(checkup.jobs),
    }
    if not checkup.capabilities.uses_the_kernel:
        del facts["Landlock"], facts["seccomp"]
    for name, value in facts.items():
        terminal.whole((f"{name:10}", "bold"), value)
    for runner, probes in groupby(checkup.probes, lambda probe: probe.runner):
        terminal.line()
        terminal.whole(f"Tried with the {runner} runner, a script")
        for probe in probes:
            if probe.holds:
                terminal.whole(("ok     ", "green"), probe.claim, indent=2)
            else:
                terminal.folded(("WRONG  ", "bold red"), f"{probe.claim}: {probe.detail}", indent=2)
    terminal.line()
    if checkup.healthy and checkup.missing:
        terminal.whole(
            (f"Scripts are confined here by {checkup.capabilities.name}.", "bold green"),
            " The kernel cannot do it:",
        )
    elif checkup.healthy:
        terminal.whole(("Scripts are confined here.", "bold green"))
    else:
        terminal.whole(("Scripts cannot be run in confinement here.", "bold red"))
    for reason in checkup.missing:
        terminal.folded(reason, indent=2)
