from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from failuremap.cli.errors import FAILED, warn, warn_of
from failuremap.cli.options import format_option
from failuremap.cli.settings import with_settings

if TYPE_CHECKING:
    from failuremap.model.record import Record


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
    from failuremap.model.record import Rejected
    from failuremap.workflows.listing import Query, matching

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
        from failuremap.output.json_formats import write_listing

        write_listing(readable(), sys.stdout)
    else:
        from failuremap.output.views.listing import print_listing
        from failuremap.output.views.terminal import Terminal

        if not print_listing(Terminal(sys.stdout), readable()):
            warn("no record matches")
    sys.exit(status)
