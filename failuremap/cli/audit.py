from __future__ import annotations

import sys
from contextlib import closing
from typing import Any

import click

from failuremap.cli.errors import CANNOT_JUDGE, FAILED, warn_if_unconfined
from failuremap.cli.options import (
    cache_option,
    extra_option,
    format_option,
    oracles_option,
    paths_argument,
    report_option,
    run_options,
    running_options,
    scheduler_option,
    shard_option,
)
from failuremap.cli.oracles import warn_of_unmatched


@click.command()
@paths_argument
@oracles_option
@extra_option
@click.option("--seed", default=0, show_default=True, metavar="N", help="Seed for choosing the calls to try.")
@click.option("--strict", is_flag=True, help="Exit 1 unless the checks of every record hold.")
@format_option("text", "json")
@report_option
@cache_option
@shard_option
@scheduler_option
@running_options
def audit(
    paths: tuple[str, ...],
    oracles: str | None,
    extra: str | None,
    seed: int,
    strict: bool,
    form: str,
    output: str | None,
    cache: str | None,
    shard: str | None,
    scheduler: str | None,
    **running: Any,
) -> None:
    """Look for wrong repairs that pass a record's checks, and prove each wrong with a call.

    \b
    Examples:
      fmap audit records/ --strict
      fmap audit archive.jsonl.gz --oracles oracles/ --format json -o audit.json
    """
    from failuremap.cli.reporting import report_destination
    from failuremap.corpus.extra import Oracles, read_extra
    from failuremap.corpus.loader import load_shard
    from failuremap.corpus.sharding import Shard
    from failuremap.model.audit import AuditStatus
    from failuremap.output.audits import write_audits
    from failuremap.output.views.audits import print_audits
    from failuremap.output.views.terminal import Terminal
    from failuremap.workflows.auditing.auditor import Auditor
    from failuremap.workflows.grading.engine import Engine
    from failuremap.workflows.verify import Verifier

    options, entries = (
        run_options(**running),
        load_shard(paths, Shard.named(shard) if shard else None, output),
    )
    engine = Engine(Verifier(options, cache=cache, scheduler=scheduler), extra=read_extra(extra))
    finder = Oracles(oracles)
    auditor = Auditor(engine, finder, seed)
    warn_if_unconfined(engine.environment)
    inputs = [*paths, *filter(None, [extra])]
    with report_destination(output, inputs) as stream, closing(auditor.audits(entries)) as audits:
        if form == "json":
            counts = write_audits(audits, engine.environment, seed, stream)
        else:
            counts = print_audits(Terminal(stream), audits)
    if not shard:  # another shard may hold the record
        warn_of_unmatched(finder, auditor.ids)
    has_held = counts[AuditStatus.HELD] == counts.total()
    sys.exit(CANNOT_JUDGE if counts[AuditStatus.ERROR] else FAILED if strict and not has_held else 0)
