"""Bars and lines that show a command's progress. Each is erased at the end."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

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


def _progress(terminal: Terminal, *columns: ProgressColumn) -> Progress:
    return Progress(
        *columns,
        console=terminal,
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def progress_bar(activity: str, terminal: Terminal) -> Progress:
    counts = (BarColumn(), MofNCompleteColumn(), _RateColumn(), TimeRemainingColumn())
    return _progress(terminal, TextColumn(activity), *counts, TextColumn("{task.description}", style="red"))


@contextmanager
def counter(activity: str, total: int, terminal: Terminal) -> Iterator[Callable[[], None]]:
    progress = progress_bar(activity, terminal)
    task = progress.add_task("", total=total)
    with progress:
        yield lambda: progress.advance(task)


@contextmanager
def phases(subject: str, terminal: Terminal) -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that updates the line of progress."""
    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    progress = _progress(terminal, *columns)
    task = progress.add_task(inert(subject), total=None)

    def tell(phase: str, done: int, asked: int) -> None:
        description = f"{inert(subject)}: {phase}, {done} of {asked} runs"
        progress.update(task, description=description, refresh=not done)

    with progress:
        yield tell
