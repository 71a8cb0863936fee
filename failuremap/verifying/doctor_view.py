"""What `fmap doctor` found, for a person."""

from __future__ import annotations

from itertools import groupby

from failuremap.verifying.doctor import Checkup
from failuremap.writing.terminal import Terminal, styled

_ABSENT = ("unavailable", "red")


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
                terminal.folded(styled(("WRONG  ", "bold red"), f"{probe.claim}: {probe.detail}"), indent=2)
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
        terminal.folded(styled(reason), indent=2)
