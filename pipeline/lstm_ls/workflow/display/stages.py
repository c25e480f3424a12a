"""Showing a run's stages on standard error: redrawn by rich on a terminal, and as plain lines elsewhere."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lstm_ls.runtime.progress import terminal_console

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

LINE_SECONDS = 30.0  # the least between two plain lines on one stage's progress
RULE_WIDTH, NAMES_WIDTH, COUNT_WIDTH, STATE_WIDTH = 16, 32, 7, 17
NARROW, WIDE = 70, 110  # in fewer columns, a row has no names and no bar; no row is wider than the second


@dataclass
class StageProgress:
    """How far the jobs of one rule have come."""

    rule: str
    jobs: int
    names: dict[str, None] = field(default_factory=dict)  # of the experiments that they serve, in order
    finished: int = 0
    running: float = 0.0  # the sum of the fractions that its running jobs have done
    seconds: float = 0.0  # in which any of its jobs ran

    @property
    def fraction(self) -> float:
        return (self.finished + self.running) / self.jobs

    @property
    def count(self) -> str:
        return f"{self.finished}/{self.jobs}"

    @property
    def state(self) -> str:
        """The time that it took, the time that is left or, until that is known, the time so far."""
        if self.finished >= self.jobs:
            return f"done in {_clock(self.seconds)}"
        if not (done := self.fraction):
            return _clock(self.seconds)
        return f"{min(done, 0.99):.0%}, {_clock(self.seconds * (1 - done) / done)} left"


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

        width = min(self._console.width, WIDE)
        cells: list[tuple[Column, RenderableType]] = [(Column(width=RULE_WIDTH), stage.rule)]
        if width >= NARROW:
            cells += [(Column(ratio=2), ", ".join(stage.names))]
            cells += [(Column(ratio=1), ProgressBar(1, stage.fraction))]
        cells += [(Column(width=COUNT_WIDTH if width >= NARROW else 5, justify="right"), stage.count)]
        cells += [(Column(width=STATE_WIDTH), state or stage.state)]
        row = Table.grid(*(column for column, _ in cells), padding=(0, 1))
        for column in row.columns:
            column.no_wrap = True
        row.width = width if width >= NARROW else None
        row.add_row(*(cell for _, cell in cells))
        return row


def stage_display(*, may_redraw: bool) -> PlainDisplay | LiveDisplay:
    """Return the display that suits standard error."""
    console = terminal_console() if may_redraw else None
    return LiveDisplay(console) if console else PlainDisplay()


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
