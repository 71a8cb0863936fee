"""The progress bar.

A line that says which phase a command is in, and how its runs are getting on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    SpinnerColumn,
    Task,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from failuremap.writing.escaping import inert
from failuremap.writing.terminal import Terminal


class _RateColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        speed = task.speed
        return Text("" if speed is None else f"{speed:,.{0 if speed >= 10 else 1}f}/s", style="dim")


def progress_bar(activity: str, terminal: Terminal) -> Progress:
    return Progress(
        TextColumn(activity),
        BarColumn(),
        MofNCompleteColumn(),
        _RateColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", style="red"),
        console=terminal,
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
        redirect_stderr=False,
    )


@contextmanager
def counter(
    activity: str, total: int, terminal: Terminal
) -> Iterator[Callable[[Iterator[Any]], Iterator[Any]]]:
    """Gives a function that passes items on, and counts them on a bar if there is a terminal to show it."""
    progress = progress_bar(activity, terminal)
    task = progress.add_task("", total=total)

    def counted(items: Iterator[Any]) -> Iterator[Any]:
        for item in items:
            yield item
            progress.advance(task)

    with progress if terminal.file.isatty() else nullcontext():
        yield counted


@contextmanager
def phases(subject: str, terminal: Terminal) -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that updates the line of progress. The line is erased at the end."""
    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    progress = Progress(
        *columns,
        console=terminal,
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = progress.add_task(inert(subject), total=None)

    def tell(phase: str, done: int, asked: int) -> None:
        description = f"{inert(subject)}: {phase}, {done} of {asked} runs"
        progress.update(task, description=description, refresh=not done)

    with progress:
        yield tell
