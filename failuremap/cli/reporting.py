"""Progress on standard error, where that is a terminal.

Sending rows to the format and the place that the user chose.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import partial
from typing import TextIO

import click

from failuremap.cli.exits import warn, warn_if_unconfined
from failuremap.cli.own_outputs import could_have_written
from failuremap.sandbox.options import Environment
from failuremap.verifying.reports.diff_lines import removal_text
from failuremap.verifying.reports.formats import ReportWriter, write_report, writer_for
from failuremap.verifying.rows import AllowedRemoval, Row, Summary
from failuremap.writing.destinations import destination, refuse_to_replace


def progress_of(subject: str) -> AbstractContextManager[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty():
        return nullcontext(lambda phase, done, asked: None)
    from failuremap.writing.progress_bars import phases
    from failuremap.writing.terminal import Terminal

    return phases(subject, Terminal(sys.stderr))


def report_destination(output: str | None, inputs: Sequence[str] = ()) -> AbstractContextManager[TextIO]:
    """Where the running command is to write. A file that it could not have written is refused at once."""
    if output:
        command = str(click.get_current_context().command.name)
        refuse_to_replace(output, command, partial(could_have_written, command), inputs)
    return destination(output)


def report(
    rows: Generator[Row, None, None],
    environment: Environment,
    *,
    form: str,
    output: str | None,
    inputs: Sequence[str] = (),
    verbose: bool,
    count: Callable[[], int | None],
    allowed: Sequence[AllowedRemoval] = (),
) -> Summary:
    """Write the rows as a report in the format `form`, and return their summary.

    `count` returns the number of rows to expect. Only the progress bar calls it, in a separate thread.
    """
    warn_if_unconfined(environment)
    for removal in allowed if form not in ("text", "github") else ():
        warn(f"removed {removal_text(removal)}")
    with ExitStack() as stack:
        stream = stack.enter_context(report_destination(output, inputs))
        stack.enter_context(closing(rows))
        writer: ReportWriter
        terminal = None
        if form == "text":
            from failuremap.verifying.reports.text_report import TextWriter
            from failuremap.writing.terminal import Terminal

            terminal = Terminal(stream)
            writer = TextWriter(terminal, environment, verbose=verbose, allowed=allowed)
        else:
            writer = writer_for(form, stream, environment, verbose=verbose, allowed=allowed)
        # The text report makes room for a progress bar on the same screen. Other formats do not.
        if sys.stderr.isatty() and (terminal or not stream.isatty()):
            from failuremap.verifying.reports.text_report import with_progress
            from failuremap.writing.terminal import Terminal

            screen = terminal if terminal and stream.isatty() else Terminal(sys.stderr)
            rows = stack.enter_context(closing(with_progress(rows, count, screen)))
        summary = write_report(rows, writer)
    if stream is not sys.stdout:
        warn(f"wrote {output}: {summary.verified:,} of {summary.records:,} verified")
    return summary
