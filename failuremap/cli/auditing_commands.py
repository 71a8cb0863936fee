"""TODO."""

from __future__ import annotations

import sys
from contextlib import closing
from typing import Any

import click

from failuremap.cli.shared_options import (
    cache_option,
    extra_option,
    format_option,
    oracles_option,
    output_option,
    paths_argument,
    report_option,
    run_options,
    running_options,
    scheduler_option,
    shard_option,
    tests_seed_option,
    warn_of_unmatched,
)
from failuremap.errors import CANNOT_JUDGE, FAILED
from failuremap.writing.messages import warn, warn_if_unconfined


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
    from failuremap.auditing.audit_report import print_audits, write_audits
    from failuremap.auditing.auditor import Auditor
    from failuremap.auditing.audits import AuditStatus
    from failuremap.corpus.loader import Shard, load_shard
    from failuremap.grading.exam_making import ExamMaker
    from failuremap.grading.hidden.stored_tests import read_extra
    from failuremap.grading.oracles import Oracles
    from failuremap.verifying.verifier import Verifier
    from failuremap.writing.destinations import report_destination
    from failuremap.writing.terminal import Terminal

    options, entries = (
        run_options(**running),
        load_shard(paths, Shard.named(shard) if shard else None, output),
    )
    exam_maker = ExamMaker(Verifier(options, cache=cache, scheduler=scheduler), extra=read_extra(extra))
    finder = Oracles(oracles)
    auditor = Auditor(exam_maker, finder, seed)
    warn_if_unconfined(exam_maker.environment)
    inputs = [*paths, *filter(None, [extra])]
    with report_destination("audit", output, inputs) as stream, closing(auditor.audits(entries)) as audits:
        if form == "json":
            counts = write_audits(audits, exam_maker.environment, seed, stream)
        else:
            counts = print_audits(Terminal(stream), audits)
    if not shard:  # another shard may hold the record
        warn_of_unmatched(finder, auditor.ids)
    has_held = counts[AuditStatus.HELD] == counts.total()
    sys.exit(CANNOT_JUDGE if counts[AuditStatus.ERROR] else FAILED if strict and not has_held else 0)


_UNUSED = "of its oracle's inputs gave no test: each must be valid, short and quick, with a steady answer"


@click.command()
@paths_argument
@output_option("Write the tests here.")
@oracles_option
@tests_seed_option
@click.option(
    "--assume-valid",
    is_flag=True,
    help="Also test records whose oracle has no valid(). The risk: a right repair may then fail on an input "
    "that is outside the contract.",
)
@cache_option
@scheduler_option
@running_options
def harden(
    paths: tuple[str, ...],
    output: str,
    oracles: str | None,
    seed: int,
    assume_valid: bool,
    cache: str | None,
    scheduler: str | None,
    **running: Any,
) -> None:
    """Write a few hundred extra tests for each record, for --extra to grade with.

    \b
    Example:
      fmap harden records/ -o extra.jsonl --seed 58213907
    """
    from failuremap.auditing.hardening import Hardener, Unhardened
    from failuremap.corpus.loader import load_shard
    from failuremap.grading.exam_making import ExamMaker
    from failuremap.grading.hidden.stored_tests import extra_line
    from failuremap.grading.oracles import Oracles
    from failuremap.verifying.verifier import Verifier
    from failuremap.writing.destinations import report_destination

    options, entries = run_options(**running), load_shard(paths, None, output)
    exam_maker = ExamMaker(Verifier(options, cache=cache, scheduler=scheduler))
    finder = Oracles(oracles)
    hardener = Hardener(exam_maker, finder, seed, assume_valid=assume_valid)
    warn_if_unconfined(exam_maker.environment)
    records, tests, status = 0, 0, FAILED
    with report_destination("harden", output, paths) as stream, closing(hardener.results(entries)) as results:
        for result in results:
            if not isinstance(result, Unhardened):
                stream.write(extra_line(result.hidden.extra))
                records, tests = records + 1, tests + len(result.hidden.extra.tests)
                if result.unused_inputs:
                    warn(f"{result.hidden.extra.task_id}: {result.unused_inputs:,} {_UNUSED}")
            else:
                warn(f"left out {result.id or 'an entry'} ({result.origin}): {result.reason}")
                status = CANNOT_JUDGE if result.is_the_machines_fault else status
        warn_of_unmatched(finder, hardener.ids)
        if not records:
            warn(f"no record could be hardened, so {output} was not written")
            sys.exit(status)
    warn(f"wrote {output}: {tests:,} tests for {records:,} record{'s' * (records != 1)}")
