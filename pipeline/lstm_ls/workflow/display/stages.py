"""Showing a run's stages on standard error: redrawn by rich on a terminal, and as plain lines elsewhere."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lstm_ls.runtime.progress import terminal_console
from lstm_ls.workflow.display.time_left import JobProgress, Status, stage_left

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

LINE_SECONDS = 30.0  # the least between two plain lines on one stage's progress
RULE_WIDTH, NAMES_WIDTH, COUNT_WIDTH, STATE_WIDTH = 16, 26, 7, 24
NARROW, WIDE = 70, 110  # in fewer columns, a row has no names and no bar; no row is wider than the second


@dataclass
class StageProgress:
    """How far the jobs of one rule have come."""

    rule: str
    jobs: list[JobProgress] = field(default_factory=list)
    names: dict[str, None] = field(default_factory=dict)  # of the experiments that they serve, in order
    seconds: float = 0.0  # in which any of its jobs ran

    def advance(self, seconds: float) -> None:
        """Add time in which its jobs ran."""
        self.seconds += seconds
        for job in self.running:
            job.seconds += seconds

    @property
    def running(self) -> list[JobProgress]:
        return [job for job in self.jobs if job.status is Status.RUNNING]

    @property
    def finished(self) -> int:
        return sum(job.status is Status.FINISHED for job in self.jobs)

    @property
    def is_done(self) -> bool:
        return self.finished == len(self.jobs)

    @property
    def fraction(self) -> float:
        return (self.finished + sum(job.fraction for job in self.running)) / len(self.jobs)

    @property
    def count(self) -> str:
        return f"{self.finished}/{len(self.jobs)}"

    @property
    def state(self) -> str:
        """The time that it took, or the time left: for the stage, or else for what is running now.

        Where neither can be estimated, it is the time so far.
        """
        if self.is_done:
            return f"done in {_clock(self.seconds)}"
        percent = f"{min(self.fraction, 0.99):.0%}, " if self.fraction else ""
        is_upper_bound = any(job.readings[-1].may_stop_early for job in self.running if job.readings)
        average = sum(job.seconds for job in self.jobs) / (self.seconds or 1)
        at_once = max(1, len(self.running), average)
        if left := stage_left(self.jobs, at_once):
            return f"{percent}{'up to ' * is_upper_bound}{_clock(left)} left"
        parts = [left for job in self.running if (left := job.bar_left)]
        if parts and len(parts) == len(self.running):
            clock = _clock(max(parts))
            return f"this part: up to {clock}" if is_upper_bound else f"this part: {clock} left"
        return f"{percent}{_clock(self.seconds)} so far"


class PlainDisplay:
    """Whole lines with no escape codes, for a log file or beside Snakemake's own output."""

    def __init__(self) -> None:
        self._shown_at: dict[str, float] = {}

    def print(self, *lines: str) -> None:
        sys.stderr.write("".join(f"{line}\n" for line in lines))
        sys.stderr.flush()

    def print_stage(self, stage: StageProgress, state: str = "") -> None:
        """Print a line that stays. `state` replaces the stage's own."""
        names = ", ".join(stage.names)
        names = names if len(names) <= NAMES_WIDTH else f"{names[: NAMES_WIDTH - 3]}..."
        start = f"{stage.rule:<{RULE_WIDTH}} {names:<{NAMES_WIDTH}} {stage.count:>{COUNT_WIDTH}}"
        self.print(f"{start}  {state or stage.state}")

    def show_running(self, stages: Sequence[StageProgress]) -> None:
        """Show the stages that have running jobs. The longer one takes, the less often it gets a line."""
        for stage in stages:
            shown_at = self._shown_at.get(stage.rule, 0.0)
            if stage.seconds >= max(shown_at + LINE_SECONDS, 1.2 * shown_at):
                self._shown_at[stage.rule] = stage.seconds
                self.print_stage(stage)

    def close(self) -> None:
        pass


class LiveDisplay:
    """The same methods for a terminal: running stages are redrawn, below the lines that stay."""

    def __init__(self, console: "Console") -> None:
        from rich.live import Live

        self._console = console
        self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)

    def print(self, *lines: str) -> None:
        for line in lines:
            self._console.out(line)

    def print_stage(self, stage: StageProgress, state: str = "") -> None:
        self._console.print(self._row(stage, state))

    def show_running(self, stages: Sequence[StageProgress]) -> None:
        from rich.console import Group

        if stages and not self._live.is_started:
            self._live.start()
            self._console.show_cursor()  # or a run that is killed would leave it hidden
        if self._live.is_started:
            # The cursor rests on an empty line, where the terminal's echo of Ctrl-C spoils no row.
            self._live.update(Group(*map(self._row, stages), ""), refresh=True)

    def close(self) -> None:
        self._live.stop()

    def _row(self, stage: StageProgress, state: str = "") -> "RenderableType":
        from rich.progress_bar import ProgressBar
        from rich.table import Column, Table

        width, state = min(self._console.width, WIDE), state or stage.state
        cells: list[tuple[Column, RenderableType]]
        if width >= NARROW:
            cells = [
                (Column(width=RULE_WIDTH), stage.rule),
                (Column(ratio=2), ", ".join(stage.names)),
                (Column(ratio=1), ProgressBar(1, stage.fraction)),
                (Column(width=COUNT_WIDTH, justify="right"), stage.count),
                (Column(width=STATE_WIDTH), state),
            ]
        else:
            cells = [(Column(ratio=1), stage.rule), (Column(), stage.count), (Column(), state)]
        row = Table.grid(*(column for column, _ in cells), padding=(0, 1))
        for column in row.columns:
            column.no_wrap = True
        row.width = width
        row.add_row(*(cell for _, cell in cells))
        return row


def stage_display(*, may_redraw: bool) -> PlainDisplay | LiveDisplay:
    """Return the display that suits standard error."""
    console = terminal_console() if may_redraw else None
    return LiveDisplay(console) if console else PlainDisplay()


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
