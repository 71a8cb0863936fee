from __future__ import annotations

import sys

import click

from failuremap.cli.errors import FAILED, say, warn
from failuremap.cli.options import folder_output_option, paths_argument


@click.command()
@paths_argument
@folder_output_option
@click.option(
    "--split", default="train=0.8,test=0.2", show_default=True, metavar="NAME=SHARE,...", help="The splits."
)
@click.option("--seed", default=0, show_default=True, metavar="N", help="Decides which records go where.")
@click.option("--with-attempt", is_flag=True, help="Show the unsuccessful fix in each prompt.")
def export(paths: tuple[str, ...], output: str, split: str, seed: int, with_attempt: bool) -> None:
    """Write records as tasks for a model, in splits that do not leak. Nothing is run.

    \b
    Example:
      fmap export records/ -o tasks/ --split train=0.8,test=0.2 --seed 1
    """
    from failuremap.corpus.discovery import refuse_output_within
    from failuremap.corpus.loader import load
    from failuremap.rules.splits import shares_in
    from failuremap.workflows import exporting

    refuse_output_within(paths, output)
    result = exporting.export(
        load(*paths),
        output,
        shares_in(split),
        seed,
        with_attempt=with_attempt,
        name_the_left_out=lambda entry, why: warn(
            f"left out {entry.id or 'an entry'} ({entry.origin}): {why}"
        ),
    )
    for name in (name for name, count in result.counts.items() if not count):
        warn(f"{name} is empty: whole groups are drawn, so try another --seed")
    say(f"wrote {output}: {', '.join(f'{count:,} in {name}' for name, count in result.counts.items())}")
    sys.exit(FAILED if result.faulty else 0)
