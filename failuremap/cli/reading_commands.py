"""TODO."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from failuremap.cli.shared_options import format_option, record_argument, records_option, with_settings
from failuremap.errors import FAILED
from failuremap.writing.messages import warn, warn_of

if TYPE_CHECKING:
    from failuremap.record.record import Record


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
    from failuremap.reading.case import read_case
    from failuremap.record.record import Rejected

    case = read_case(name, records)
    if isinstance(case, Rejected):
        warn_of(case)
        sys.exit(FAILED)
    if form == "json":
        from failuremap.reading.case import write_record

        write_record(case.record, sys.stdout)
    else:
        from failuremap.reading.case_view import CasePage
        from failuremap.writing.terminal import Terminal

        terminal = Terminal(sys.stdout)
        with terminal:
            CasePage(terminal, case, full=full).print()


@click.command("list")
@click.argument("paths", nargs=-1, metavar="[PATH...]", type=click.Path(readable=False))
@click.option("-s", "--search", default="", metavar="WORDS", help="Only records whose prose has every word.")
@click.option("--category", default="", metavar="TEXT", help="Only categories that hold this text.")
@click.option("--family", default="", metavar="TEXT", help="Only families that hold this text.")
@click.option("--group", default="", metavar="TEXT", help="Only evaluation groups that hold this text.")
@click.option("--stage", default="", metavar="NAME", help="Only records with this stage, such as fixed.")
@format_option("text", "json")
@with_settings("paths")
def listing(paths: tuple[str, ...], form: str, **query: str) -> None:
    """List a corpus as a table. Nothing is run.

    With no PATH it lists the settings' paths, or ./records, or else the bundled records. Case, accents and
    quotes do not count in a search.

    \b
    Examples:
      fmap list
      fmap list archive/ --category citation --search "negative offsets"
    """
    from failuremap.reading.search import Query, matching
    from failuremap.record.record import Rejected

    entries, status = matching(paths, Query(**query)), 0

    def readable() -> Iterator[Record]:
        nonlocal status
        for entry in entries:
            if isinstance(entry, Rejected):
                warn_of(entry)
                status = FAILED
            else:
                yield entry

    if form == "json":
        from failuremap.reading.search import write_listing

        write_listing(readable(), sys.stdout)
    else:
        from failuremap.reading.listing_view import print_listing
        from failuremap.writing.terminal import Terminal

        if not print_listing(Terminal(sys.stdout), readable()):
            warn("no record matches")
    sys.exit(status)


@click.command()
@click.argument("name", type=click.Choice(["record", "report"]), default="record")
def schema(name: str) -> None:
    """Print the JSON Schema of a record, or of a report.

    \b
    Example:
      fmap schema > record.schema.json
    """
    from failuremap.corpus.discovery import schema_text

    click.echo(schema_text(name), nl=False)
