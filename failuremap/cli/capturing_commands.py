"""Naming the calls that `capture` and `new` leave out."""

from __future__ import annotations

import os
import shlex
import sys
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from failuremap.cli.shared_options import output_option, records_option, run_options, running_options_with
from failuremap.errors import RefusedError
from failuremap.writing.messages import progress_of, say, warn, warn_if_unconfined

if TYPE_CHECKING:
    from failuremap.capturing.captured_calls import LeftOut
    from failuremap.sandbox.options import RunOptions


def warn_of_left_out(calls: Iterable[LeftOut]) -> None:
    for call, times in Counter(calls).items():
        warn(f"left out {f'{times:,} calls of ' * (times > 1)}{call.label:.200}: {call.reason}")


@click.command()
@click.argument("target", metavar="MODULE:FUNCTION")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...", type=click.UNPROCESSED)
@output_option("Write the calls here.")
def capture(target: str, command: tuple[str, ...], output: str) -> None:
    """Run your tests, unconfined, and record the calls that they make of one function.

    Run it on the fixed code, where the tests pass. `fmap new --calls` turns the file into checks.

    \b
    Example:
      fmap capture pkg.sizes:natural_size -o calls.jsonl -- python -m pytest tests/test_sizes.py
    """
    from failuremap.capturing.capture import capture
    from failuremap.capturing.captured_calls import calls_lines
    from failuremap.writing.destinations import report_destination

    with report_destination("capture", output) as stream:
        calls, left_out = capture(target, command, 2 if stream is sys.stdout else None)
        warn_of_left_out(left_out)
        if not calls.entries:
            raise RefusedError(f"no call could be recorded, so {output} was not written")
        stream.writelines(calls_lines(target, calls))
    total = len(calls.entries)
    summary = f"wrote {output}: {total:,} call{'s' * (total != 1)} of {target}"
    (warn if stream is sys.stdout else say)(summary + (f"; {len(left_out):,} left out" if left_out else ""))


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
    from failuremap.authoring.new_case import new_case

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
    from failuremap.capturing.captured_calls import read_calls
    from failuremap.capturing.deriving import Bug, Derivation
    from failuremap.capturing.project_sources import SourceFile
    from failuremap.verifying.verifier import Verifier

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
