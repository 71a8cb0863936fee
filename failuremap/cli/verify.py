from __future__ import annotations

import sys
from typing import Any

import click

from failuremap.cli.options import judging_options, run_options, running_options


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...", type=click.Path(readable=False))
@click.option("--examples", is_flag=True, help="Verify the records that ship with fmap.")
@judging_options(repeat=1)
@running_options
def verify(
    paths: tuple[str, ...],
    examples: bool,
    verbose: bool,
    form: str,
    output: str | None,
    repeat: int,
    strict: bool,
    **running: Any,
) -> None:
    """Run records, and compare what happens with what was recorded.

    Each PATH is a folder, a file of one record or many (JSON, JSON Lines, .gz, .zip), or - for standard
    input. A script that exits 1 as recorded is a success.

    \b
    Examples:
      fmap verify records/
      fmap verify records/ --repeat 5 --format json -o report.json
    """
    if not (paths or examples):
        raise click.UsageError("name a file or a folder of records, or try --examples")
    from failuremap.cli.reporting import report
    from failuremap.corpus.bundled import bundled
    from failuremap.corpus.loader import count_records, load
    from failuremap.workflows.verify import Verifier

    if examples:
        paths += (str(bundled("records")),)
    options, entries = run_options(**running), load(*paths)
    verifier = Verifier(options, repeat=repeat, strict=strict)
    summary = report(
        verifier.rows(entries),
        verifier.environment,
        form=form,
        output=output,
        verbose=verbose,
        count=lambda: count_records(paths),
    )
    sys.exit(summary.exit_code)
