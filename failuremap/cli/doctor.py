from __future__ import annotations

import sys

import click

from failuremap.cli.errors import CANNOT_JUDGE
from failuremap.cli.options import format_option, python_option, run_options


@click.command()
@python_option
@format_option("text", "json")
def doctor(python: str | None, form: str) -> None:
    """Show what confinement this machine gives, and try it.

    The WebAssembly engine is tried too. If scripts cannot be confined, it says what is missing and exits 3.

    \b
    Example:
      fmap doctor --python python3.12
    """
    from failuremap.workflows.doctor import check_up

    checkup = check_up(run_options(python=python))
    if form == "json":
        from failuremap.output.json_formats import write_checkup

        write_checkup(checkup, sys.stdout)
    else:
        from failuremap.output.views.checkup import print_checkup
        from failuremap.output.views.terminal import Terminal

        print_checkup(Terminal(sys.stdout), checkup)
    sys.exit(0 if checkup.healthy else CANNOT_JUDGE)
