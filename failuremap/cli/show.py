from __future__ import annotations

import sys

import click

from failuremap.cli.errors import FAILED, warn_of
from failuremap.cli.options import format_option, record_argument, records_option
from failuremap.cli.settings import with_settings


@click.command()
@record_argument
@records_option
@click.option("--full", is_flag=True, help="Unfold long fixture tables and long values.")
@format_option("text", "json")
@with_settings("records")
def show(name: str, records: str | None, full: bool, form: str) -> None:
    """Read one case as it was recorded. Nothing is run.

    \b
    Examples:
      fmap show FA-86501
      fmap show records/FA-99646.json --full
    """
    from failuremap.model.record import Rejected
    from failuremap.workflows.show import read_case

    case = read_case(name, records)
    if isinstance(case, Rejected):
        warn_of(case)
        sys.exit(FAILED)
    if form == "json":
        from failuremap.output.json_formats import write_record

        write_record(case.record, sys.stdout)
    else:
        from failuremap.output.views.case_page import CasePage
        from failuremap.output.views.terminal import Terminal

        terminal = Terminal(sys.stdout)
        with terminal:
            CasePage(terminal, case, full=full).print()
