"""Progress bars: drawn by rich on a terminal or, in a job, written to a file that the run reads.

Rich is imported only once there is something to draw, so a job never loads it.
"""

import json
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from lstm_ls.runtime.errors import visible

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress, TaskID

BYTES = "B"  # the unit that is shown in kB, MB and GB
UPDATE_SECONDS = 1.0  # between two updates of the file or the screen, and before a bar first appears

_file: Path | None = None
_open_bars: list["ProgressBar"] = []
_lock = threading.RLock()


class Reading(NamedTuple):
    """A bar's state, as a job writes it. The counts leave out what was done before resuming."""

    label: str
    bar: float  # when the bar was made, which tells it from others with that label
    done: int
    total: int
    seconds: float  # from then until the last item was done
    may_stop_early: bool = False


def report_to(file: Path) -> None:
    """Make this process write its progress to a file, for `read_progress`, and draw no bars."""
    global _file
    _file = file


def read_progress(file: Path) -> Reading | None:
    """Return what a job last wrote to that file, or None if it is absent or half written."""
    try:
        return Reading(*json.loads(file.read_bytes()))
    except (OSError, ValueError):
        return None


def progress_bar(
    label: str,
    total: int | None,
    unit: str,
    *,
    iterable: Iterable[Any] = (),
    initial: int = 0,
    may_stop_early: bool = False,
) -> "ProgressBar":
    """Return a bar to iterate over, or to enter and `update`. `initial` is what was done before resuming.

    In a job, start the label with the rule's name if the job ends with this bar, and not otherwise.
    """
    kind = _FileBar if _file else _TerminalBar if sys.stderr.isatty() else ProgressBar
    return kind(label, total, unit, iterable, initial, may_stop_early)


def terminal_console() -> "Console | None":
    """Return a console for standard error if lines can be redrawn there. It takes no text for markup."""
    if not sys.stderr.isatty():  # rich itself would draw in a log file under FORCE_COLOR
        return None
    from rich.console import Console

    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    return console if console.is_interactive else None


class ProgressBar:
    """A count of finished work, which its subclasses show. `total` may be set once it is known."""

    def __init__(
        self,
        label: str,
        total: int | None,
        unit: str,
        iterable: Iterable[Any],
        initial: int,
        may_stop_early: bool,
    ) -> None:
        self.label, self.total, self.unit, self.initial, self.done = label, total, unit, initial, initial
        self.may_stop_early, self._iterable = may_stop_early, iterable
        self._made_at = self._shown_at = self._updated_at = time.monotonic()

    def __enter__(self) -> Self:
        with _lock:
            _open_bars.append(self)
            self._start()
        return self

    def __exit__(self, *_: object) -> None:
        with _lock:
            self._finish()
            _open_bars.remove(self)

    def __iter__(self) -> Iterator[Any]:
        with self:
            for item in self._iterable:
                yield item
                self.update()

    def update(self, count: int = 1) -> None:
        self.done += count
        now = time.monotonic()
        is_due, self._updated_at = self._is_due(now), now
        if is_due:
            self._shown_at = now
            with _lock:
                self._show()

    def _is_due(self, now: float) -> bool:
        return now - self._shown_at >= UPDATE_SECONDS

    def _start(self) -> None:
        pass

    def _show(self) -> None:
        pass

    def _finish(self) -> None:
        pass


class _FileBar(ProgressBar):
    _burst_until = 0.0

    def _is_due(self, now: float) -> bool:
        """Write every update that closely follows a pause, or only a batch's first item would be counted."""
        if now - self._updated_at >= UPDATE_SECONDS:
            self._burst_until = now + UPDATE_SECONDS
        return now < self._burst_until or super()._is_due(now)

    def _show(self) -> None:
        """Write the state of the outermost bar, if it has work to do."""
        if _file and _open_bars[:1] == [self] and (work := (self.total or 0) - self.initial) > 0:
            done, seconds = min(work, self.done - self.initial), self._updated_at - self._made_at
            reading = Reading(self.label, self._made_at, int(done), int(work), seconds, self.may_stop_early)
            with suppress(OSError):
                _file.write_text(json.dumps(reading))

    _start = _finish = _show


class _TerminalBar(ProgressBar):
    _task: "TaskID | None" = None

    def _show(self) -> None:
        if (display := _shared_display()) is None:
            return
        if self._task is None:
            self._task = display.add_task(visible(self.label), completed=self.initial, count="")
            display.start()
            display.console.show_cursor()  # or a process that is killed would leave it hidden
        display.update(self._task, total=self.total or None, completed=self.done, count=self._count())
        display.refresh()

    def _finish(self) -> None:
        if self._task is not None and (display := _shared_display()) is not None:
            display.remove_task(self._task)
            display.refresh()
            if not display.tasks:
                display.stop()

    def _count(self) -> str:
        from rich.filesize import decimal

        counts = [self.done, self.total] if self.total else [self.done]
        if self.unit == BYTES:
            return "/".join(map(decimal, counts))
        return f"{'/'.join(map(str, counts))} {self.unit}{'es' if self.unit.endswith('ch') else 's'}"


@cache
def _shared_display() -> "Progress | None":
    """Return the one display of this process, since rich redraws only one region at a time."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
    from rich.table import Column

    if (console := terminal_console()) is None:
        return None
    return Progress(
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        BarColumn(None, table_column=Column(ratio=1)),
        TextColumn("{task.fields[count]}", markup=False),
        TimeRemainingColumn(compact=True, table_column=Column(no_wrap=True)),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,  # results must stay on standard output
        expand=True,
    )
