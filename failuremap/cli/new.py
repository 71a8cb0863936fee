from __future__ import annotations

import os
import shlex

import click

from failuremap.cli.errors import say
from failuremap.cli.options import records_option
from failuremap.cli.settings import with_settings


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@click.option("--id", "record_id", metavar="ID", help="The record's id.  [default: a free FX- id]")
@records_option
@with_settings("records", "retired")
def new(folder: str, record_id: str | None, records: str | None, retired: dict[str, str]) -> None:
    """Start a case as ordinary files: a small working one, to edit.

    \b
    Example:
      fmap new cases/page-count
    """
    from failuremap.workflows.authoring import new_case

    chosen = new_case(folder, record_id, records, retired)
    say(f"wrote the case {chosen} to {folder}. Edit it, then make its record:")
    corpus = records if records and os.path.isdir(records) else "records"
    say(f"  fmap pack {shlex.quote(folder)} -o {shlex.quote(os.path.join(corpus, chosen))}.json")
