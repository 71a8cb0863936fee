from __future__ import annotations

import sys
from typing import Any

import click

from failuremap.cli.errors import say, warn, warn_if_unconfined
from failuremap.cli.options import GATE_REPEAT, run_options, running_options_with
from failuremap.cli.settings import JUDGING


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False))
@running_options_with(*JUDGING)
def rerecord(paths: tuple[str, ...], repeat: int = 1, strict: bool = False, **running: Any) -> None:
    """Update, in place, each record whose output a new Python words differently, and show what changed.

    The record gets the new output and a new seal. It is refused if it differs under the version that it
    names, if a check changes its outcome, if a value becomes an exception or the reverse, or if it has any
    other fault.

    \b
    Example:
      fmap rerecord records/ --python python3.13
    """
    from failuremap.model.report import Status, Summary
    from failuremap.output.views.diffs import print_difference
    from failuremap.output.views.findings import print_findings
    from failuremap.output.views.terminal import Terminal
    from failuremap.workflows import rerecording
    from failuremap.workflows.verify import Verifier

    options = run_options(**running)
    verifier, sealer = (
        Verifier(options, repeat=runs, strict=strict, by_record=True)
        for runs in (repeat, max(repeat, GATE_REPEAT))
    )
    warn_if_unconfined(verifier.environment)
    terminal, others, renewed = Terminal(sys.stdout), Summary(), 0
    for item in rerecording.rerecord(paths, verifier, sealer):
        if isinstance(item, rerecording.Renewal):
            print_difference(terminal, item.difference)
            if item.lacking:
                warn(f"{item.row.id}: no {item.lacking} was found, so its old recording was not confirmed")
            renewed += 1
            continue
        others = others.including(row := item.row)
        if row.status is not Status.VERIFIED:
            name = (f"{row.id}  " if row.id else "", "bold")
            terminal.whole(("refused  ", "bold red"), name, f"{row.origin}  {item.cause}".rstrip())
            print_findings(terminal, row.origin, row.findings)
            terminal.line()
    refused = others.failed + others.errors
    say(f"{renewed:,} recorded again, {others.verified:,} unchanged, {refused:,} refused")
    sys.exit(others.exit_code)
