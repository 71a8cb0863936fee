"""Verify a corpus: `verify`, `site` and `doctor`."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from failuremap.cli.option_defaults import JUDGING
from failuremap.cli.shared_options import (
    ANY_PATH,
    cache_option,
    folder_output_option,
    format_option,
    judging_options,
    oracles_option,
    paths_argument,
    python_option,
    run_options,
    running_options_with,
    scheduler_option,
    shard_option,
    strictness_options,
)
from failuremap.errors import CANNOT_JUDGE
from failuremap.writing.notices import terminal_on, warn

if TYPE_CHECKING:
    from failuremap.corpus.settings import KnownFailure


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...", type=ANY_PATH)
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
    from failuremap.corpus.loader import Shard, count_records, unparsed
    from failuremap.corpus.lookup import DEFAULT_CORPUS
    from failuremap.verifying.known_failures import with_known_failures
    from failuremap.verifying.reports.formats import report
    from failuremap.verifying.verifier import Verifier

    if examples:
        paths += (str(bundled("records")),)
    paths = paths or (DEFAULT_CORPUS,)
    part = None if shard is None else Shard.named(shard)
    options, entries = run_options(**running), unparsed(paths, part, output)
    verifier = Verifier(
        options, repeat=repeat, strict=strict, cache=cache, scheduler=scheduler, by_record=True
    )
    if cache and repeat > 1:
        warn("--repeat makes fresh runs, so the cache is not used")
    summary = report(
        "verify",
        with_known_failures(verifier.rows(entries), known_failures, strict=strict),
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
    from failuremap.verifying.doctor import check_up, print_checkup, write_checkup

    checkup = check_up(run_options(python=python))
    if form == "json":
        write_checkup(checkup, sys.stdout)
    else:
        print_checkup(terminal_on(sys.stdout), checkup)
    sys.exit(0 if checkup.healthy else CANNOT_JUDGE)


@click.command()
@paths_argument
@folder_output_option
@click.option("--title", default="Failure records", show_default=True, help="The site's name.")
@click.option("--audit", is_flag=True, help="Also audit each record that verifies, and show its holes.")
@oracles_option
@click.option("--seed", default=0, show_default=True, metavar="N", help="Decides which calls an audit tries.")
@click.option(
    "--pyodide", metavar="DIR", help="Copy Pyodide from this folder, so that pages download it from the site."
)
@strictness_options(repeat=1)
@cache_option
@scheduler_option
@running_options_with(*JUDGING, "known_failures")
def site(
    paths: tuple[str, ...],
    output: str,
    title: str,
    audit: bool,
    oracles: str | None,
    seed: int,
    pyodide: str | None,
    repeat: int,
    strict: bool,
    cache: str | None,
    scheduler: str | None,
    known_failures: dict[str, KnownFailure],
    **running: Any,
) -> None:
    """Verify records, and publish them with their verdicts as a static site.

    The site is written whatever the verdicts, and the exit status is verify's.

    \b
    Examples:
      fmap site records/ -o public/ --cache .fmap-cache
      fmap site records/ -o public/ --audit --oracles oracles/
      fmap site records/ -o public/ --pyodide node_modules/pyodide
    """
    from failuremap.auditing.auditor import Auditor
    from failuremap.corpus.discovery import refuse_output_within
    from failuremap.corpus.loader import load
    from failuremap.grading.exam_making import ExamMaker
    from failuremap.grading.oracles import Oracles
    from failuremap.site.browser.browser_offer import BrowserOffer
    from failuremap.site.building import build_site
    from failuremap.site.shown_commands import Build
    from failuremap.site.site_writer import SiteWriter
    from failuremap.verifying.verifier import Verifier

    for name in () if audit else ("oracles", "seed"):
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name} needs --audit")
    refuse_output_within(paths, output)
    options, entries = run_options(**running), load(*paths)
    browser = BrowserOffer(pyodide, options.timeout)
    verifier_with = partial(Verifier, options, cache=cache, scheduler=scheduler, by_record=not audit)
    verifier, given_oracles = verifier_with(repeat=repeat, strict=strict), Oracles(oracles)
    auditor = Auditor(ExamMaker(verifier_with()), given_oracles, seed) if audit else None
    if cache and repeat > 1:
        warn("--repeat makes fresh runs, so the cache is not used for verifying")
    build = Build(verifier.environment, options, repeat, strict, seed if audit else None)
    writer = SiteWriter(output, paths, title, build, browser)
    sys.exit(build_site(paths, entries, verifier, auditor, given_oracles, writer, known_failures))
