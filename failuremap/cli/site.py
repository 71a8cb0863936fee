from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from failuremap.cli.errors import warn
from failuremap.cli.options import (
    cache_option,
    folder_output_option,
    paths_argument,
    run_options,
    running_options_with,
    scheduler_option,
)
from failuremap.cli.settings import RUNNING

if TYPE_CHECKING:
    from failuremap.model.settings import KnownFailure


@click.command()
@paths_argument
@folder_output_option
@click.option("--title", default="Failure records", show_default=True, help="The site's name.")
@cache_option
@scheduler_option
@running_options_with(*RUNNING, "known_failures")
def site(
    paths: tuple[str, ...],
    output: str,
    title: str,
    cache: str | None,
    scheduler: str | None,
    known_failures: dict[str, KnownFailure],
    **running: Any,
) -> None:
    """Verify records, and publish them with their verdicts as a static site.

    The site is written whatever the verdicts, and the exit status is verify's.

    \b
    Example:
      fmap site records/ -o public/ --cache .fmap-cache
    """
    from failuremap.cli.reporting import report
    from failuremap.corpus.discovery import refuse_output_within
    from failuremap.corpus.loader import count_records, load
    from failuremap.output.site.writer import SiteWriter
    from failuremap.rules.known_failures import beside_the_known
    from failuremap.workflows.site import published_rows
    from failuremap.workflows.verify import Verifier

    refuse_output_within(paths, output)
    options, entries = run_options(**running), load(*paths)
    verifier = Verifier(options, cache=cache, scheduler=scheduler, by_record=True)
    rows = published_rows(entries, verifier, SiteWriter(output, title, verifier.environment))
    summary = report(
        beside_the_known(rows, known_failures, strict=False),
        verifier.environment,
        form="text",
        output=None,
        verbose=False,
        count=lambda: count_records(paths, None),
    )
    warn(f"wrote the site; open {os.path.join(output, 'index.html')}")
    sys.exit(summary.exit_code)
