from __future__ import annotations

import sys

import click

from failuremap.cli.errors import say, warn
from failuremap.cli.omissions import warn_of_left_out
from failuremap.cli.options import output_option
from failuremap.model.errors import RefusedError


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
    from failuremap.cli.reporting import report_destination
    from failuremap.corpus.cases.calls import calls_lines
    from failuremap.workflows import capturing

    with report_destination(output) as stream:
        calls, left_out = capturing.capture(target, command, 2 if stream is sys.stdout else None)
        warn_of_left_out(left_out)
        if not calls.entries:
            raise RefusedError(f"no call could be recorded, so {output} was not written")
        stream.writelines(calls_lines(target, calls))
    total = len(calls.entries)
    summary = f"wrote {output}: {total:,} call{'s' * (total != 1)} of {target}"
    (warn if stream is sys.stdout else say)(summary + (f"; {len(left_out):,} left out" if left_out else ""))
