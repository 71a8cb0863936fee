from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING, Any

import click

from failuremap.cli.errors import say, warn, warn_if_unconfined
from failuremap.cli.omissions import warn_of_left_out
from failuremap.cli.options import records_option, run_options, running_options_with
from failuremap.cli.progress import progress_of

if TYPE_CHECKING:
    from failuremap.model.options import RunOptions


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@click.option("--id", "record_id", metavar="ID", help="The record's id.  [default: a free FX- id]")
@records_option
@click.option("--function", metavar="NAME", help="Make the case from this function of your own code.")
@click.option("--broken", metavar="SOURCE", help="The file with the bug: a path, or REV:path.")
@click.option("--fixed", metavar="SOURCE", help="The file with the repair.")
@click.option("--attempt", metavar="SOURCE", help="A fix that falls short.  [default: a mutant of --broken]")
@click.option(
    "--calls",
    metavar="FILE",
    type=click.Path(readable=False),
    help="What fmap capture wrote, or lines of [arguments, expected].",
)
@running_options_with("records", "retired", "timeout", "memory")
def new(
    folder: str,
    record_id: str | None,
    records: str | None,
    retired: dict[str, str],
    function: str | None,
    calls: str | None,
    **others: Any,
) -> None:
    """Start a case as ordinary files: from a real bug and its tests, or a small working one to edit.

    \b
    Examples:
      fmap new cases/size --function natural_size --calls calls.jsonl \\
          --broken HEAD^:pkg/sizes.py --fixed HEAD:pkg/sizes.py
      fmap new cases/page-count
    """
    from failuremap.workflows.authoring import new_case

    sources = {
        stage: name for stage in ("broken", "attempt", "fixed") if (name := others.pop(stage)) is not None
    }
    if function is None and calls is None and not sources:
        chosen = new_case(folder, record_id, records, retired)
    elif function and calls and {"broken", "fixed"} <= sources.keys():
        chosen = new_case(
            folder,
            record_id,
            records,
            retired,
            lambda *names: _derived(folder, function, sources, calls, run_options(**others), *names),
        )
    else:
        raise click.UsageError(
            "a case from a real bug needs all of --function, --broken, --fixed and --calls"
        )
    say(f"wrote the case {chosen} to {folder}. Edit it, then make its record:")
    corpus = records if records and os.path.isdir(records) else "records"
    say(f"  fmap pack {shlex.quote(folder)} -o {shlex.quote(os.path.join(corpus, chosen))}.json")


def _derived(
    folder: str,
    function: str,
    sources: dict[str, str],
    calls: str,
    options: RunOptions,
    record_id: str,
    family: str,
) -> dict[str, str]:
    from failuremap.corpus.cases.calls import read_calls
    from failuremap.corpus.cases.sources import SourceFile
    from failuremap.workflows.deriving.case import Bug, Derivation
    from failuremap.workflows.verify import Verifier

    found = {stage: SourceFile.named(name) for stage, name in sources.items()}
    derivation = Derivation(Bug(function, found, read_calls(calls)))
    verifier = Verifier(options)
    warn_if_unconfined(verifier.environment)
    try:
        with progress_of(folder) as progress:
            return derivation.files(record_id, family, verifier, progress)
    finally:
        warn_of_left_out(derivation.left_out)
        for note in derivation.notes:
            warn(note)
