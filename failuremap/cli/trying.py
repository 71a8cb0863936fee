from __future__ import annotations

import sys
from typing import Any

import click

from failuremap.cli.errors import CANNOT_JUDGE, FAILED, warn_if_unconfined
from failuremap.cli.options import (
    cache_option,
    extra_option,
    format_option,
    oracles_option,
    record_argument,
    records_option,
    run_options,
    running_options,
    tests_seed_option,
    trust_option,
)


@click.command("try")
@record_argument
@click.argument("file", type=click.Path(readable=False))
@records_option
@format_option("text", "json")
@oracles_option
@tests_seed_option
@extra_option
@trust_option
@cache_option
@running_options
def trying(
    name: str,
    file: str,
    records: str | None,
    form: str,
    oracles: str | None,
    seed: int,
    extra: str | None,
    trust_repairs: bool,
    cache: str | None,
    **running: Any,
) -> None:
    """Grade one repair, and show each check beside broken and attempt.

    FILE holds solve, its body, or a model's reply. The exit is 0 only if it is solved.

    \b
    Example:
      fmap try FA-99646 my_solve.py
    """
    from failuremap.corpus.extra import Oracles, read_extra
    from failuremap.model.grade import GradeStatus
    from failuremap.output.views.terminal import Terminal
    from failuremap.output.views.tried import print_tried, write_tried
    from failuremap.workflows.grading.engine import Engine
    from failuremap.workflows.grading.trying import try_repair
    from failuremap.workflows.verify import Verifier

    engine = Engine(
        Verifier(run_options(**running), cache=cache),
        trust_repairs=trust_repairs,
        extra=read_extra(extra),
        oracles=Oracles(oracles),
        seed=seed,
    )
    warn_if_unconfined(engine.environment)
    tried = try_repair(name, records, file, engine)
    if form == "json":
        write_tried(tried, engine.environment, sys.stdout)
    else:
        print_tried(Terminal(sys.stdout), tried)
    sys.exit(
        0 if tried.grade.solved else FAILED if tried.grade.status is GradeStatus.GRADED else CANNOT_JUDGE
    )
