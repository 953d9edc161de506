"""A foreground job's progress bar, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LINE_EVERY = 30  # Seconds between lines of progress, where the output is a file and not a terminal.


class TerminalDisplay:
    def __init__(self, bar: Progress, title: str) -> None:
        self._bar, self._title = bar, title
        self._task = bar.add_task(title, total=None)
        self._printed_at = time.monotonic()

    def progress(self, done: int, total: int, step: str) -> None:
        self._bar.update(self._task, completed=done, total=total or None, description=step or self._title)
        if self._bar.disable and total and time.monotonic() - self._printed_at > LINE_EVERY:
            self._printed_at = time.monotonic()
            self.log(f"{step or self._title}: {done:,} of {total:,}")

    def log(self, text: str) -> None:
        self._bar.console.out(text, highlight=False)


@contextmanager
def progress_bar(title: str) -> Iterator[TerminalDisplay]:
    console = Console(stderr=True)
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        disable=not console.is_terminal,
        transient=True,
        refresh_per_second=4,
    ) as bar:
        yield TerminalDisplay(bar, title)
