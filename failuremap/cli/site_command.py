from __future__ import annotations

import os
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from failuremap.cli.shared_options import (
    JUDGING,
    cache_option,
    folder_output_option,
    oracles_option,
    paths_argument,
    run_options,
    running_options_with,
    scheduler_option,
    warn_of_unmatched,
)
from failuremap.errors import CANNOT_JUDGE
from failuremap.writing.messages import warn

if TYPE_CHECKING:
    from failuremap.corpus.settings import KnownFailure


@click.command()
@paths_argument
@folder_output_option
@click.option("--title", default="Failure records", show_default=True, help="The site's name.")
@click.option("--audit", is_flag=True, help="Also audit each record that verifies, and show its holes.")
@oracles_option
@click.option("--seed", default=0, show_default=True, metavar="N", help="Decides which calls an audit tries.")
@click.option(
    "--repeat", default=1, show_default=True, metavar="K", help="Run each script K times, to find flaky ones."
)
@click.option("--strict/--no-strict", default=False, help="Let warnings fail a record.")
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
    """
    from failuremap.auditing.auditor import Auditor
    from failuremap.auditing.audits import AuditStatus
    from failuremap.corpus.discovery import refuse_output_within
    from failuremap.corpus.loader import count_records, load
    from failuremap.grading.exam_making import ExamMaker
    from failuremap.grading.oracles import Oracles
    from failuremap.site.building import published_rows
    from failuremap.site.site_writer import SiteWriter
    from failuremap.verifying.known_failures import beside_the_known
    from failuremap.verifying.reports.formats import report
    from failuremap.verifying.verifier import Verifier

    for name in () if audit else ("oracles", "seed"):
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name} needs --audit")
    refuse_output_within(paths, output)
    options, entries = run_options(**running), load(*paths)
    verifier_with = partial(Verifier, options, cache=cache, scheduler=scheduler, by_record=not audit)
    verifier, given_oracles = verifier_with(repeat=repeat, strict=strict), Oracles(oracles)
    auditor = Auditor(ExamMaker(verifier_with()), given_oracles, seed) if audit else None
    if cache and repeat > 1:
        warn("--repeat makes fresh runs, so the cache is not used for verifying")
    writer = SiteWriter(output, title, verifier.environment, audit_seed=seed if audit else None)
    rows = published_rows(paths, entries, verifier, auditor, given_oracles, writer)
    summary = report(
        "site",
        beside_the_known(rows, known_failures, strict=strict),
        verifier.environment,
        count=lambda: count_records(paths, None),
    )
    warn_of_unmatched(given_oracles, writer.ids())
    for name in writer.kept_back:
        warn(
            f"{name} withholds its repair, but its oracle has solve(), so the site offers neither the oracle "
            "nor the record's file; pack it again with --withhold-fixed"
        )
    if audits := writer.audit_counts:
        warn("audited: " + ", ".join(f"{audits[status]:,} {status}" for status in AuditStatus))
    warn(f"wrote the site; open {os.path.join(output, 'index.html')}")
    sys.exit(CANNOT_JUDGE if audits[AuditStatus.ERROR] else summary.exit_code)
