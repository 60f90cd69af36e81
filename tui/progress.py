"""A progress line on standard error, drawn only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from refdb.progress import Progress, silent
from tui.text import printable


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yields the callback that long library calls take. The line is gone when the block ends."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )

    def show(stage: str, done: int, total: int | None) -> None:
        stage = printable(stage)
        count = f"{done:,} of {total:,}" if total else f"{done:,}" if done else ""
        if display.tasks and display.tasks[0].description != stage:
            display.remove_task(display.task_ids[0])
        if not display.tasks:
            display.add_task(stage, total=total, count=count)
        display.update(display.task_ids[0], completed=done, total=total, count=count)

    with display:
        yield show
