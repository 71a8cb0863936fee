"""A line that says which phase a command is in, and how its runs are getting on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from failuremap.output.escaping import inert
from failuremap.output.views.terminal import Terminal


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
