"""Audit its checks: `audit` and `harden`."""

from __future__ import annotations

import sys
from contextlib import closing
from itertools import chain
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
)
from failuremap.writing.notices import terminal_on, warn_if_unconfined


@click.command()
@paths_argument
@oracles_option
@extra_option
@click.option("--seed", default=0, show_default=True, metavar="N", help="Seed for choosing the calls to try.")
@click.option("--strict", is_flag=True, help="Exit 1 unless the checks of every record hold.")
@click.option("--fix", is_flag=True, help="Add to each case folder the checks that close its holes.")
@click.option("--assume-valid", is_flag=True, help="With --fix, add calls even if no valid() accepts them.")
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
    fix: bool,
    assume_valid: bool,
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
      fmap audit cases/my-bug --fix
      fmap audit archive.jsonl.gz --oracles oracles/ --format json -o audit.json
    """
    from failuremap.auditing.audit_report import exit_status, print_audits, write_audits
    from failuremap.auditing.auditor import Auditor
    from failuremap.authoring.closing_holes import CaseAuditor, is_a_case_folder
    from failuremap.corpus.loader import Shard, load_shard
    from failuremap.grading.exam_making import ExamMaker
    from failuremap.grading.hidden.stored_tests import read_extra
    from failuremap.grading.oracles import Oracles
    from failuremap.verifying.verifier import Verifier
    from failuremap.writing.destinations import report_destination

    cases = [path for path in paths if is_a_case_folder(path)]
    others = [path for path in paths if path not in cases]
    if fix and (others or not cases):
        raise click.UsageError("--fix takes only case folders; `fmap unpack` makes one of a record")
    if assume_valid and not fix:
        raise click.UsageError("--assume-valid needs --fix")
    options = run_options(**running)
    entries = load_shard(others, Shard.named(shard) if shard else None, output) if others or not cases else ()
    verifier = Verifier(options, cache=cache, scheduler=scheduler)
    exam_maker, finder = ExamMaker(verifier, extra=read_extra(extra)), Oracles(oracles)
    auditor = Auditor(exam_maker, finder, seed)
    warn_if_unconfined(exam_maker.environment)
    of_cases = CaseAuditor(auditor, verifier, finder).audits(cases, fix=fix, assume_valid=assume_valid)
    inputs = [*paths, *filter(None, [extra])]
    with (
        report_destination("audit", output, inputs) as stream,
        closing(auditor.audits(entries)) as of_records,
    ):
        audits = chain(of_cases, of_records)
        if form == "json":
            counts = write_audits(audits, exam_maker.environment, seed, stream)
        else:
            counts = print_audits(terminal_on(stream), audits)
    if not shard:  # another shard may hold the record
        finder.warn_of_unmatched(auditor.ids)
    sys.exit(exit_status(counts, strict=strict or fix))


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
    from failuremap.auditing.hardening import Hardener, write_extra_tests
    from failuremap.corpus.loader import load_shard
    from failuremap.grading.exam_making import ExamMaker
    from failuremap.grading.oracles import Oracles
    from failuremap.verifying.verifier import Verifier

    options, entries = run_options(**running), load_shard(paths, None, output)
    exam_maker = ExamMaker(Verifier(options, cache=cache, scheduler=scheduler))
    finder = Oracles(oracles)
    hardener = Hardener(exam_maker, finder, seed, assume_valid=assume_valid)
    warn_if_unconfined(exam_maker.environment)
    write_extra_tests(hardener, entries, finder, output, paths)
