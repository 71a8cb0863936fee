from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

import click

from failuremap.cli.errors import FAILED, say, warn, warn_of
from failuremap.cli.settings import with_settings

if TYPE_CHECKING:
    from failuremap.workflows.settings_change import SettingsChange


@click.command()
@click.argument("paths", nargs=-1, metavar="OLD NEW | [PATH...]", type=click.Path(readable=False))
@click.option("--base", metavar="REV", help="Compare the working tree with the merge base of REV and HEAD.")
@click.option(
    "--textconv",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Print the records of one file as short lines, for git diff.",
)
@with_settings("paths", when="base")
def diff(
    paths: tuple[str, ...], base: str | None, textconv: str | None, settings: SettingsChange | None = None
) -> None:
    """Show what changed in records: prose, sources, checks and recordings. Nothing is run.

    OLD and NEW are files or folders. With --base, PATH defaults to the paths in the settings of both sides,
    or else to records/.

    \b
    Examples:
      fmap diff old/FX-1.json records/FX-1.json
      fmap diff --base origin/main
    """
    if textconv is not None:
        if paths or base is not None:
            raise click.UsageError("--textconv takes one FILE, and nothing else")
        _print_as_text(textconv)
        return
    if base is None and len(paths) != 2:
        raise click.UsageError("name OLD and NEW, or give --base REV")
    from failuremap.model.record import Rejected
    from failuremap.output.views.diffs import print_difference
    from failuremap.output.views.terminal import Terminal
    from failuremap.workflows import diffing

    terminal, status, shown = Terminal(sys.stdout), 0, 0
    found = (
        diffing.between(*paths) if base is None or settings is None else diffing.since(base, settings.scope)
    )
    for item in found:
        if isinstance(item, Rejected):
            warn_of(item)
            status = FAILED
        else:
            print_difference(terminal, item)
            shown += 1
    if not (shown or status):
        warn("no record differs")
    sys.exit(status)


def _print_as_text(path: str) -> None:
    from failuremap.output.diffs import lines_of
    from failuremap.workflows.diffing import as_text

    if path != "-" and not os.path.exists(path):
        raise click.UsageError(f"{path!r}: no such file")
    for section in as_text(path):
        for line in lines_of([section]):
            say(line)
