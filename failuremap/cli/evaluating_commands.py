"""Evaluate a model: `export`, `score` and `compare`."""

from __future__ import annotations

import re
import sys
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from failuremap.cli.option_defaults import JUDGING
from failuremap.cli.shared_options import (
    ANY_PATH,
    cache_option,
    extra_option,
    folder_output_option,
    format_option,
    oracles_option,
    paths_argument,
    report_option,
    run_options,
    running_options,
    running_options_with,
    scheduler_option,
    tests_seed_option,
    trust_option,
)
from failuremap.errors import CANNOT_JUDGE
from failuremap.evaluating.splits import USUAL_SHARES
from failuremap.writing.notices import terminal_on, warn_if_unconfined

if TYPE_CHECKING:
    from failuremap.grading.exam_making import Assessed
    from failuremap.record.record import Record, Rejected
    from failuremap.sandbox.options import RunOptions


@click.command()
@paths_argument
@folder_output_option
@click.option(
    "--split", default=USUAL_SHARES, show_default=True, metavar="NAME=SHARE,...", help="Names and shares."
)
@click.option("--seed", default=0, show_default=True, metavar="N", help="Decides which records go where.")
@click.option("--with-attempt", is_flag=True, help="Show the unsuccessful fix in each prompt.")
@click.option("--chat", is_flag=True, help="Write each prompt as messages, for a chat model.")
@click.option(
    "--gradable", is_flag=True, help="Run each record, and leave out those that cannot grade repairs."
)
@cache_option
@running_options_with(*JUDGING)
def export(
    paths: tuple[str, ...],
    output: str,
    split: str,
    seed: int,
    with_attempt: bool,
    chat: bool,
    gradable: bool,
    cache: str | None,
    repeat: int = 1,
    strict: bool = False,
    **running: Any,
) -> None:
    """Write records as tasks for a model, in splits that do not leak. Only --gradable runs anything.

    \b
    Example:
      fmap export records/ -o tasks/ --split train=0.8,test=0.2 --seed 1
    """
    from failuremap.corpus.discovery import refuse_output_within
    from failuremap.corpus.loader import load
    from failuremap.evaluating import exporting
    from failuremap.evaluating.splits import shares_in

    refuse_output_within(paths, output)
    options, shares, entries = run_options(**running), shares_in(split), load(*paths)
    with closing(
        _assessed(entries, options, cache, repeat, strict)
        if gradable
        else ((entry, None) for entry in entries)
    ) as assessed:
        result = exporting.export(assessed, output, shares, seed, with_attempt=with_attempt, chat=chat)
    sys.exit(exporting.report_export(result, shares, output))


def _assessed(
    entries: Iterable[Record | Rejected], options: RunOptions, cache: str | None, repeat: int, strict: bool
) -> Generator[Assessed, None, None]:
    from failuremap.grading.exam_making import ExamMaker, assessed
    from failuremap.verifying.verifier import Verifier

    exam_maker = ExamMaker(Verifier(options, repeat=repeat, strict=strict, cache=cache))
    warn_if_unconfined(exam_maker.environment)
    return assessed(entries, exam_maker)


def _numbers(text: str) -> list[int]:
    if not re.fullmatch(r" *[1-9][0-9]{0,5} *(, *[1-9][0-9]{0,5} *)*", text):
        raise click.BadParameter(f"{text!r} is not a list of whole numbers from 1, such as 1,10")
    return sorted(set(map(int, text.split(","))))


@click.command()
@click.argument("samples", type=ANY_PATH, nargs=-1, required=True)
@click.option(
    "--records",
    metavar="PATH",
    type=ANY_PATH,
    help="The corpus.  [default: ./records, or the bundled records]",
)
@click.option(
    "-k", "ks", type=_numbers, default="1", metavar="K,...", help="The k of each pass@k.  [default: 1]"
)
@click.option(
    "--no-variants", is_flag=True, help="Of the record's own checks, use only the recorded variant."
)
@format_option("text", "json")
@report_option
@oracles_option
@tests_seed_option
@extra_option
@trust_option
@cache_option
@scheduler_option
@running_options
def score(
    samples: tuple[str, ...],
    records: str | None,
    ks: list[int],
    no_variants: bool,
    form: str,
    output: str | None,
    oracles: str | None,
    seed: int,
    extra: str | None,
    trust_repairs: bool,
    cache: str | None,
    scheduler: str | None,
    **running: Any,
) -> None:
    """Grade a model's repairs, and estimate solved@k and pass@k.

    SAMPLES is JSON Lines, each with a task_id and a solution or a completion; or the output of a batch
    at OpenAI or Anthropic, where each custom_id is a record's id, alone or followed by _ and anything.
    Several files are scored as one, such as the output file and the error file of a batch.

    \b
    Example:
      fmap score samples.jsonl --records records/ -k 1,10
    """
    from failuremap.corpus.lookup import default_corpus
    from failuremap.evaluating.score_report import print_score, write_score
    from failuremap.evaluating.scoring import Scoring
    from failuremap.grading.exam_making import ExamMaker
    from failuremap.grading.hidden.stored_tests import read_extra
    from failuremap.grading.oracles import Oracles
    from failuremap.verifying.verifier import Verifier
    from failuremap.writing.destinations import report_destination

    options = run_options(**running)
    scoring = Scoring(samples, records or default_corpus())
    given_oracles = Oracles(oracles)
    given_oracles.warn_of_unmatched(scoring.ids)
    exam_maker = ExamMaker(
        Verifier(options, cache=cache, scheduler=scheduler),
        variants=not no_variants,
        trust_repairs=trust_repairs,
        extra=read_extra(extra, scoring.samples.offsets),
        oracles=given_oracles,
        seed=seed,
    )
    warn_if_unconfined(exam_maker.environment)
    with report_destination("score", output, inputs=[*samples, *filter(None, [extra])]) as stream:
        result = scoring.score(exam_maker, ks, has_extra=extra is not None)
        if form == "json":
            write_score(result, exam_maker.environment, stream)
        else:
            print_score(terminal_on(stream), result, ks)
    sys.exit(CANNOT_JUDGE if result.errors else 0)


@click.command()
@click.argument("first", metavar="A.json", type=ANY_PATH)
@click.argument("second", metavar="B.json", type=ANY_PATH)
@click.option(
    "--metric",
    metavar="NAME",
    help="solved@K, pass@K, pass_variants@K or pass_extra@K. A grade's bare name means that at 1.  "
    "[default: solved@1 if both reports have it, else pass@1]",
)
@format_option("text", "json")
@report_option
def compare(first: str, second: str, metric: str | None, form: str, output: str | None) -> None:
    """Set two reports of score side by side, and say whether the difference may be noise.

    \b
    Example:
      fmap score before.jsonl --format json -o a.json
      fmap score after.jsonl --format json -o b.json
      fmap compare a.json b.json --metric pass_variants@1
    """
    from failuremap.evaluating.comparing import compared, metric_in
    from failuremap.evaluating.comparison_report import print_difference, write_difference
    from failuremap.evaluating.stored_scores import read_score_report
    from failuremap.writing.destinations import report_destination

    chosen = None if metric is None else metric_in(metric)
    with report_destination("compare", output, inputs=[first, second]) as stream:
        result = compared(read_score_report(first), read_score_report(second), chosen)
        if form == "json":
            write_difference(result, stream)
        else:
            print_difference(terminal_on(stream), result)
