"""Sending rows to the format and the place that the user chose."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from functools import partial
from typing import TextIO

import click

from failuremap.cli.errors import warn, warn_if_unconfined
from failuremap.model.report import Environment, Row, Summary
from failuremap.model.revision import AllowedRemoval
from failuremap.output.destination import destination, refuse_to_replace
from failuremap.output.diffs import removal_text
from failuremap.output.formats import writer_for
from failuremap.output.recognition import could_have_written
from failuremap.output.writer import ReportWriter, write_report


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
            from failuremap.output.views.terminal import Terminal
            from failuremap.output.views.text_report import TextWriter

            terminal = Terminal(stream)
            writer = TextWriter(terminal, environment, verbose=verbose, allowed=allowed)
        else:
            writer = writer_for(form, stream, environment, verbose=verbose, allowed=allowed)
        # The text report makes room for a progress bar on the same screen. Other formats do not.
        if sys.stderr.isatty() and (terminal or not stream.isatty()):
            from failuremap.output.views.progress import with_progress
            from failuremap.output.views.terminal import Terminal

            screen = terminal if terminal and stream.isatty() else Terminal(sys.stderr)
            rows = stack.enter_context(closing(with_progress(rows, count, screen)))
        summary = write_report(rows, writer)
    if stream is not sys.stdout:
        warn(f"wrote {output}: {summary.verified:,} of {summary.records:,} verified")
    return summary
