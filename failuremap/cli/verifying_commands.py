"""TODO."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from failuremap.cli.shared_options import (
    JUDGING,
    cache_option,
    format_option,
    judging_options,
    python_option,
    run_options,
    running_options_with,
    scheduler_option,
    shard_option,
)
from failuremap.errors import CANNOT_JUDGE
from failuremap.writing.messages import warn

if TYPE_CHECKING:
    from failuremap.corpus.settings import KnownFailure


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...", type=click.Path(readable=False))
@click.option("--examples", is_flag=True, help="Verify the records that ship with fmap.")
@click.option("--all", "whole", is_flag=True, help="With no PATH here or in the settings, verify ./records.")
@judging_options(repeat=1)
@cache_option
@shard_option
@scheduler_option
@running_options_with(*JUDGING, "known_failures")
def verify(
    paths: tuple[str, ...],
    examples: bool,
    whole: bool,
    verbose: bool,
    form: str,
    output: str | None,
    repeat: int,
    strict: bool,
    cache: str | None,
    shard: str | None,
    scheduler: str | None,
    known_failures: dict[str, KnownFailure],
    **running: Any,
) -> None:
    """Run records, and compare what happens with what was recorded.

    Each PATH is a folder, a file of one record or many (JSON, JSON Lines, .gz, .zip), or - for standard
    input. The default is the settings' paths. A script that exits 1 as recorded is a success.

    \b
    Examples:
      fmap verify records/
      fmap verify records/ --repeat 5 --format json -o report.json
      fmap verify archive.jsonl.gz --cache .fmap-cache --shard 1/4
    """
    if not (paths or examples or whole):
        raise click.UsageError("name a file or a folder of records, or try --examples")
    from failuremap.corpus.discovery import bundled
    from failuremap.corpus.loader import Shard, count_records, load_shard
    from failuremap.corpus.lookup import DEFAULT_CORPUS
    from failuremap.verifying.known_failures import beside_the_known
    from failuremap.verifying.reports.formats import report
    from failuremap.verifying.verifier import Verifier

    if examples:
        paths += (str(bundled("records")),)
    paths = paths or (DEFAULT_CORPUS,)
    part = None if shard is None else Shard.named(shard)
    options, entries = run_options(**running), load_shard(paths, part, output)
    verifier = Verifier(
        options, repeat=repeat, strict=strict, cache=cache, scheduler=scheduler, by_record=True
    )
    if cache and repeat > 1:
        warn("--repeat makes fresh runs, so the cache is not used")
    summary = report(
        "verify",
        beside_the_known(verifier.rows(entries), known_failures, strict=strict),
        verifier.environment,
        form=form,
        output=output,
        inputs=paths,
        verbose=verbose,
        count=lambda: count_records(paths, part, output),
    )
    sys.exit(summary.exit_code)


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
    from failuremap.verifying.doctor import check_up

    checkup = check_up(run_options(python=python))
    if form == "json":
        from failuremap.verifying.doctor import write_checkup

        write_checkup(checkup, sys.stdout)
    else:
        from failuremap.verifying.doctor_view import print_checkup
        from failuremap.writing.terminal import Terminal

        print_checkup(Terminal(sys.stdout), checkup)
    sys.exit(0 if checkup.healthy else CANNOT_JUDGE)
