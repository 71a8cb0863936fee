from __future__ import annotations

import sys

import click
from click.shell_completion import CompletionItem

from failuremap.cli.errors import FAILED, warn_of
from failuremap.cli.options import format_option


def _complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from failuremap.corpus.lookup import ids_by_file_name

    ids = {name for name in ids_by_file_name(ctx.params.get("records")) if name.startswith(typed.upper())}
    return [CompletionItem(name) for name in sorted(ids)] or [CompletionItem(typed, type="file")]


@click.command()
@click.argument("name", metavar="ID|PATH", shell_complete=_complete)
@click.option(
    "--records",
    metavar="PATH",
    type=click.Path(readable=False),
    help="Where to look an id up, before the bundled records.  [default: ./records]",
)
@click.option("--full", is_flag=True, help="Unfold long fixture tables and long values.")
@format_option("text", "json")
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
        from failuremap.output.case_page import CasePage
        from failuremap.output.terminal import Terminal

        terminal = Terminal(sys.stdout)
        with terminal:
            CasePage(terminal, case, full=full).print()
