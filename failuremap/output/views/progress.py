"""The progress bar."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    Task,
    TextColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from failuremap.model.errors import InputError
from failuremap.model.report import Row, Status
from failuremap.output.views.terminal import Terminal


class _RateColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        speed = task.speed
        return Text("" if speed is None else f"{speed:,.{0 if speed >= 10 else 1}f}/s", style="dim")


def _bar(activity: str, terminal: Terminal) -> Progress:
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
    progress = _bar(activity, terminal)
    task = progress.add_task("", total=total)

    def counted(items: Iterator[Any]) -> Iterator[Any]:
        for item in items:
            yield item
            progress.advance(task)

    with progress if terminal.file.isatty() else nullcontext():
        yield counted


def with_progress(
    rows: Iterable[Row], count: Callable[[], int | None], terminal: Terminal
) -> Generator[Row, None, None]:
    """Pass the rows on while showing a progress bar, which is erased at the end.

    Anything printed through `terminal` meanwhile appears above the bar.
    """
    progress = _bar("Verifying", terminal)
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
