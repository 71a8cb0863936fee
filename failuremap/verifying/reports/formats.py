"""Sending rows to the format and the place that the user chose. Only that format is imported."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Protocol, TextIO

from failuremap.errors import InputError
from failuremap.sandbox.options import Environment
from failuremap.verifying.rows import Row, Status, Summary
from failuremap.writing.destinations import report_destination
from failuremap.writing.notices import terminal_on, warn, warn_if_unconfined

if TYPE_CHECKING:
    from failuremap.writing.terminal import Terminal


class ReportWriter(Protocol):
    def write(self, row: Row) -> None: ...

    def finish(self, summary: Summary) -> None: ...


def report(
    command: str,
    rows: Generator[Row, None, None],
    environment: Environment,
    *,
    count: Callable[[], int | None],
    form: str = "text",
    output: str | None = None,
    inputs: Sequence[str] = (),
    verbose: bool = False,
    allowed: Sequence[str] = (),
) -> Summary:
    """Write the rows as a report in the format `form`, and return their summary.

    `count` returns the number of rows to expect. Only the progress bar calls it, in a separate thread.
    `allowed` has a line for each removal that the gate lets pass.
    """
    warn_if_unconfined(environment)
    for removal in allowed if form not in ("text", "github") else ():
        warn(f"removed {removal}")
    with ExitStack() as stack:
        stream = stack.enter_context(report_destination(command, output, inputs))
        stack.enter_context(closing(rows))
        writer: ReportWriter
        terminal = None
        if form == "text":
            from failuremap.verifying.reports.text_report import TextWriter

            terminal = terminal_on(stream)
            writer = TextWriter(terminal, environment, verbose=verbose, allowed=allowed)
        else:
            writer = _writer_for(form, stream, environment, verbose=verbose, allowed=allowed)
        # The text report makes room for a progress bar on the same screen. Other formats do not.
        if sys.stderr.isatty() and (terminal or not stream.isatty()):
            screen = terminal if terminal and stream.isatty() else terminal_on(sys.stderr)
            rows = stack.enter_context(closing(_with_progress(rows, count, screen)))
        summary = write_report(rows, writer)
    if stream is not sys.stdout:
        warn(f"wrote {output}: {summary.verified:,} of {summary.records:,} verified")
    return summary


def write_report(rows: Iterable[Row], writer: ReportWriter) -> Summary:
    summary = Summary()
    for row in rows:
        writer.write(row)
        summary = summary.including(row)
    writer.finish(summary)
    return summary


def _writer_for(
    form: str, stream: TextIO, environment: Environment, *, verbose: bool, allowed: Sequence[str]
) -> ReportWriter:
    """The writer for any format but `text`, whose writer needs a `Terminal` in place of a stream."""
    if form == "junit":
        from failuremap.verifying.reports.junit import JUnitWriter

        return JUnitWriter(stream, environment)
    if form == "sarif":
        from failuremap.verifying.reports.sarif import SarifWriter

        return SarifWriter(stream, environment)
    if form == "github":
        from failuremap.verifying.reports.github import GitHubWriter

        return GitHubWriter(stream, environment, verbose=verbose, allowed=allowed)
    from failuremap.verifying.reports.json_report import JsonLinesWriter, JsonWriter

    return JsonWriter(stream, environment) if form == "json" else JsonLinesWriter(stream)


def _with_progress(
    rows: Iterable[Row], count: Callable[[], int | None], terminal: Terminal
) -> Generator[Row, None, None]:
    """Pass the rows on while showing a progress bar, which is erased at the end.

    Anything printed through `terminal` meanwhile appears above the bar.
    """
    from failuremap.writing.progress_bars import progress_bar

    progress = progress_bar("Verifying", terminal)
    task = progress.add_task("", total=None)
    total: int | None = None
    done = unverified = 0

    def learn_the_total() -> None:
        """Count the rows in the background. It can take seconds for an archive, and runs need not wait."""
        nonlocal total
        with suppress(OSError, InputError):
            total = count()
            progress.update(task, total=total)

    threading.Thread(target=learn_the_total, name="fmap-count", daemon=True).start()
    with progress:
        for row in rows:
            done += 1
            unverified += row.status is not Status.VERIFIED
            description = f"{unverified:,} not verified" if unverified else ""
            progress.update(task, advance=1, total=total and max(total, done), description=description)
            yield row
