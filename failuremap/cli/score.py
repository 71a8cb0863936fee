from __future__ import annotations

import re
import sys
from typing import Any

import click

from failuremap.cli.errors import CANNOT_JUDGE, warn, warn_if_unconfined
from failuremap.cli.options import (
    cache_option,
    extra_option,
    format_option,
    oracles_option,
    report_option,
    run_options,
    running_options,
    scheduler_option,
    tests_seed_option,
    trust_option,
)
from failuremap.cli.oracles import warn_of_unmatched


def _numbers(text: str) -> list[int]:
    if not re.fullmatch(r" *[1-9][0-9]{0,5} *(, *[1-9][0-9]{0,5} *)*", text):
        raise click.BadParameter(f"{text!r} is not a list of whole numbers from 1, such as 1,10")
    return sorted(set(map(int, text.split(","))))


@click.command()
@click.argument("samples", type=click.Path(readable=False))
@click.option(
    "--records",
    metavar="PATH",
    type=click.Path(readable=False),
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
    samples: str,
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

    \b
    Example:
      fmap score samples.jsonl --records records/ -k 1,10
    """
    from failuremap.cli.reporting import report_destination
    from failuremap.corpus.extra import Oracles, read_extra
    from failuremap.corpus.lookup import default_corpus
    from failuremap.output.views.progress import counter
    from failuremap.output.views.scores import print_score, write_score
    from failuremap.output.views.terminal import Terminal
    from failuremap.workflows.grading.engine import Engine
    from failuremap.workflows.grading.scoring import Scoring
    from failuremap.workflows.verify import Verifier

    options = run_options(**running)
    scoring = Scoring(
        samples,
        records or default_corpus(),
        name_the_failed=lambda request: warn(
            f"{samples}:{request.line}: the request {request.custom_id} is no sample: {request.reason}"
        ),
    )
    finder = Oracles(oracles)
    warn_of_unmatched(finder, scoring.ids)
    engine = Engine(
        Verifier(options, cache=cache, scheduler=scheduler),
        variants=not no_variants,
        trust_repairs=trust_repairs,
        extra=read_extra(extra, scoring.samples.offsets),
        oracles=finder,
        seed=seed,
    )
    warn_if_unconfined(engine.environment)
    with report_destination(output, inputs=[samples, *filter(None, [extra])]) as stream:
        with counter("Grading", len(scoring.samples), Terminal(sys.stderr)) as counted:
            result = scoring.score(engine, ks, counted, has_extra=extra is not None)
        if form == "json":
            write_score(result, engine.environment, stream)
        else:
            print_score(Terminal(stream), result, ks)
    sys.exit(CANNOT_JUDGE if result.errors else 0)
