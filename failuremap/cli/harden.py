from __future__ import annotations

import sys
from contextlib import closing
from typing import Any

import click

from failuremap.cli.errors import CANNOT_JUDGE, FAILED, warn, warn_if_unconfined
from failuremap.cli.options import (
    cache_option,
    oracles_option,
    output_option,
    paths_argument,
    run_options,
    running_options,
    scheduler_option,
    tests_seed_option,
)
from failuremap.cli.oracles import warn_of_unmatched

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
    from failuremap.cli.reporting import report_destination
    from failuremap.corpus.extra import Oracles
    from failuremap.corpus.loader import load_shard
    from failuremap.output.audits import extra_line
    from failuremap.workflows.auditing.hardening import Hardener, Unhardened
    from failuremap.workflows.grading.engine import Engine
    from failuremap.workflows.verify import Verifier

    options, entries = run_options(**running), load_shard(paths, None, output)
    engine = Engine(Verifier(options, cache=cache, scheduler=scheduler))
    finder = Oracles(oracles)
    hardener = Hardener(engine, finder, seed, assume_valid=assume_valid)
    warn_if_unconfined(engine.environment)
    records, tests, status = 0, 0, FAILED
    with report_destination(output, paths) as stream, closing(hardener.results(entries)) as results:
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
