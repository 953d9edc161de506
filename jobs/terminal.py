"""A foreground job's progress bar, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


class TerminalDisplay:
    def __init__(self, bar: Progress, title: str) -> None:
        self._bar, self._title = bar, title
        self._task = bar.add_task(title, total=None)

    def progress(self, done: int, total: int, step: str) -> None:
        self._bar.update(self._task, completed=done, total=total or None, description=step or self._title)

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
