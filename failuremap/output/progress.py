"""The progress bar."""

from __future__ import annotations

from collections.abc import Generator, Iterable

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from failuremap.model.report import Row, Status
from failuremap.output.terminal import Terminal


def with_progress(rows: Iterable[Row], total: int | None, terminal: Terminal) -> Generator[Row, None, None]:
    """What is printed through `terminal` meanwhile appears above the bar, which is erased at the end."""
    progress = Progress(
        TextColumn("Verifying"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", style="red"),
        console=terminal,
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task, unverified = progress.add_task("", total=total), 0
    with progress:
        for row in rows:
            unverified += row.status is not Status.VERIFIED
            progress.update(task, advance=1, description=f"{unverified:,} not verified" if unverified else "")
            yield row
