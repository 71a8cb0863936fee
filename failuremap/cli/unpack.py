from __future__ import annotations

import sys

import click

from failuremap.cli.errors import FAILED, say, warn_of
from failuremap.cli.options import record_argument, records_option
from failuremap.cli.settings import with_settings


@click.command()
@record_argument
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@records_option
@click.option(
    "--shared", is_flag=True, help="Write what the stages have in common once, in files of its own."
)
@with_settings("records")
def unpack(name: str, folder: str, records: str | None, shared: bool) -> None:
    """Turn a record into a case folder. Nothing is run.

    \b
    Example:
      fmap unpack FA-86501 cases/chunk-seeds --shared
    """
    from failuremap.model.record import Rejected
    from failuremap.workflows import authoring

    result = authoring.unpack(name, records, folder, shared=shared)
    if isinstance(result, Rejected):
        warn_of(result)
        sys.exit(FAILED)
    say(f"wrote the case {result} to {folder}")
