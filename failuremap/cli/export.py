from __future__ import annotations

import sys
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from failuremap.cli.errors import CANNOT_JUDGE, FAILED, say, warn, warn_if_unconfined
from failuremap.cli.options import (
    cache_option,
    folder_output_option,
    paths_argument,
    run_options,
    running_options_with,
)
from failuremap.cli.settings import JUDGING
from failuremap.model.task import USUAL_SHARES

if TYPE_CHECKING:
    from failuremap.model.options import RunOptions
    from failuremap.model.record import Record, Rejected
    from failuremap.workflows.grading.gradable import Assessed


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
    from failuremap.rules.splits import are_far_from, shares_in
    from failuremap.workflows import exporting

    refuse_output_within(paths, output)
    options, shares, entries = run_options(**running), shares_in(split), load(*paths)
    for name in (name for name in shares if name.lower() == "all"):
        warn(f"Hugging Face datasets refuses a split named {name}; choose another name to load it there")
    with closing(
        _assessed(entries, options, cache, repeat, strict)
        if gradable
        else ((entry, None) for entry in entries)
    ) as assessed:
        result = exporting.export(
            assessed,
            output,
            shares,
            seed,
            with_attempt=with_attempt,
            chat=chat,
            name_the_left_out=lambda entry, why: warn(
                f"left out {entry.id or 'an entry'} ({entry.origin}): {why}"
            ),
        )
    for name in (name for name, count in result.counts.items() if not count):
        warn(f"{name} is empty: whole groups are drawn, so try another --seed")
    if are_far_from(result.counts, shares):
        total = sum(result.counts.values())
        outcomes = (
            f"{name} has {count / total:.0%}, not {shares[name]:.0%}" for name, count in result.counts.items()
        )
        warn(
            f"the shares are far from those asked for: {'; '.join(outcomes)}. "
            "Whole groups are drawn, so try another --seed"
        )
    say(f"wrote {output}: {', '.join(f'{count:,} in {name}' for name, count in result.counts.items())}")
    sys.exit(CANNOT_JUDGE if result.unjudged else FAILED if result.faulty else 0)


def _assessed(
    entries: Iterable[Record | Rejected], options: RunOptions, cache: str | None, repeat: int, strict: bool
) -> Generator[Assessed, None, None]:
    from failuremap.workflows.grading.engine import Engine
    from failuremap.workflows.grading.gradable import assessed
    from failuremap.workflows.verify import Verifier

    engine = Engine(Verifier(options, repeat=repeat, strict=strict, cache=cache))
    warn_if_unconfined(engine.environment)
    return assessed(entries, engine)
