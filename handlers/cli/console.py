"""The terminal: cards on standard output, progress on standard error."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console

from bot.model.diagnosis import Diagnosis
from bot.model.forecast import Forecast
from bot.render.forecast_terminal import forecast_text
from bot.render.terminal import card
from bot.render.text import line

UpdateProgress = Callable[[str, int, int | None], None]
_CLEAR_LINE_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"
SLOW_SECONDS = 1.0
LINE_SECONDS = 5.0


def text_width(console: Console) -> int:
    return min(console.width, 120) if console.is_terminal else 120


def print_cards(diagnoses: Iterable[Diagnosis]) -> None:
    console = Console(highlight=False)
    width = text_width(console)
    for index, diagnosis in enumerate(diagnoses):
        if index:
            console.print(f"\n{'─' * width}\n", style="dim", soft_wrap=True)
        console.print(card(diagnosis, width), soft_wrap=True)


def print_forecasts(forecasts: Sequence[Forecast]) -> None:
    console = Console(highlight=False)
    console.print(forecast_text(forecasts, text_width(console)), soft_wrap=True)


def progress_lines() -> UpdateProgress:
    """Progress for a CI log, which has no terminal: a line every LINE_SECONDS."""
    due = time.monotonic() + LINE_SECONDS

    def update(text: str, done: int, total: int | None) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LINE_SECONDS
            print(f"{line(text, 60)}: {f'{done / total:.0%}' if total else f'{done:,}'}", file=sys.stderr)

    return update


@contextmanager
def progress_bar() -> Iterator[UpdateProgress | None]:
    """A progress bar, shown only in a terminal and only after the work has taken SLOW_SECONDS."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Waiting for the cluster", total=None)
    timer = threading.Timer(SLOW_SECONDS, bar.start)
    before = signal.signal(signal.SIGINT, _exit_at_once)
    timer.start()
    try:
        yield lambda text, done, total: bar.update(task, description=line(text, 60), completed=done, total=total)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
        signal.signal(signal.SIGINT, before)


def _exit_at_once(*_: object) -> None:
    """Handles Ctrl-C by exiting at once, which is safe because a read has nothing to save.

    A KeyboardInterrupt could be swallowed during an import, or delayed by a server that does not answer.
    """
    os.write(sys.stderr.fileno(), _CLEAR_LINE_AND_SHOW_CURSOR)
    os._exit(130)
