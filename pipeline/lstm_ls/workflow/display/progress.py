"""A run as its user sees it: a line a stage, the jobs' messages, and how it ended.

It follows the events in Snakemake's log, and the files that running jobs write.
"""

import logging
import os
import shutil
import signal
import sys
import textwrap
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from lstm_ls.workflow.display.summary import summary
from lstm_ls.workflow.execution import logs
from lstm_ls.workflow.snakefile.launch import Launch

BRIEF = "LSTM_LS_BRIEF"  # the environment variable that keeps Snakemake's own log from the screen
TICK_SECONDS = 0.5
LINE_SECONDS = 30.0  # the least between two lines of one stage's progress, where they cannot be redrawn
NOTHING = "Nothing to be done."
INTERRUPTED = "Interrupted. What was finished is kept, and the same command will resume."

interrupted = threading.Event()


@dataclass
class StageLine:
    rule: str
    jobs: int
    names: dict[str, None] = field(default_factory=dict)  # of experiments, in order
    finished: int = 0
    seconds: float = 0.0  # in which any of its jobs ran
    shown_at: float = 0.0

    def text(self, running: float = 0.0, state: str = "") -> str:
        """`running` is the sum of the shares that its unfinished jobs have done."""
        share, count = (self.finished + running) / self.jobs, f"{self.finished}/{self.jobs}"
        if self.finished >= self.jobs:
            state = f"done in {_clock(self.seconds)}"
        elif share and not state:
            state = f"{min(share, 0.99):.0%}, {_clock(self.seconds * (1 - share) / share)} left"
        names = ", ".join(self.names)
        names = names if len(names) <= 32 else f"{names[:29]}..."
        return f"{self.rule:<17}{names:<33}{count:>7}  {state or _clock(self.seconds)}"


@dataclass
class Running:
    line: StageLine
    log: Path
    told: int = 0  # lines of its messages
    share: float = 0.0


class Terminal(logging.Handler):
    def __init__(self, launch: Launch, *, is_dry: bool, is_quiet: bool) -> None:
        super().__init__()
        self.lock = self._turn = threading.RLock()  # `emit` is called with it
        self.launch, self.is_dry, self.is_quiet = launch, is_dry, is_quiet
        self.planned: dict[str, int] = {}
        self.is_brief = bool(os.environ.get(BRIEF)) and not is_dry
        self._lines: dict[str, StageLine] = {}
        self._running: dict[int, Running] = {}
        self._failed: dict[int, logs.FailedJob] = {}
        self._errors: list[str] = []
        self._log_files: list[str] = []
        self._has_started = self._is_done = False
        self._drawn, self._ticked, self._has_ended = 0, time.monotonic(), threading.Event()
        self._is_live = self.is_brief and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._snakemake = logging.getLogger("snakemake.logging")
        for handler in self._snakemake.handlers if self.is_brief else ():
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(self._is_for_screen)
        self._snakemake.addHandler(self)
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and not is_dry and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _interrupt)

    def emit(self, record: Any) -> None:
        event = getattr(record, "event", None)
        if event == LogEvent.RUN_INFO and not self.planned:
            self.planned, self._is_done = record.stats, self.is_dry
            files = (one for one in self._snakemake.handlers if isinstance(one, logging.FileHandler))
            self._log_files = [os.path.relpath(one.baseFilename) for one in files if self.is_brief]
            threading.Thread(target=self._follow, daemon=True).start()
        elif str(record.msg).startswith("Nothing to be done"):
            self._is_done = True
            if self.is_brief:
                self._say(NOTHING)
        elif self.is_dry:
            return
        elif event == LogEvent.PROGRESS:
            self._is_done = record.done >= record.total
        elif event == LogEvent.JOB_INFO and record.log:
            self._start(record)
        elif event == LogEvent.JOB_FINISHED and record.job_id in self._running:
            self._end(record.job_id)
        elif event == LogEvent.JOB_ERROR and record.jobid in self._running:
            job = self._running[record.jobid]
            self._failed[record.jobid] = logs.FailedJob(job.line.rule, job.log, record.rule_msg)
            self._end(record.jobid, "stopped" if interrupted.is_set() else "failed")
        elif record.levelno >= logging.ERROR and self.planned and self.is_brief:
            self._errors.append(record.getMessage())

    def close(self) -> None:
        """Snakemake calls this as it ends, however that is."""
        with self._turn:
            if self._has_ended.is_set():
                return
            self._has_ended.set()
            self._say()
        if interrupted.is_set():
            self._say("", INTERRUPTED)
        elif not self._is_done and (self._failed or self._errors):
            self._say("", logs.causes(self._failed.values()) or "\n".join(self._errors))
            self._say(*(f"Snakemake's log is {file}" for file in self._log_files))
        elif self._is_done:
            self._say(*self.launch.notes_on_edits())
            if not self.is_dry and not self.is_quiet:
                print(*summary(self.launch), sep="\n", flush=True)
        super().close()

    def _is_for_screen(self, record: logging.LogRecord) -> bool:
        """Commands that run no job, such as --unlock, speak for themselves. So do errors of planning."""
        event = getattr(record, "event", None)
        self._has_started |= event == LogEvent.WORKFLOW_STARTED
        if not self._has_started or event == LogEvent.SHELLCMD:
            return True
        if is_shown := record.levelno == logging.WARNING or (
            record.levelno > logging.WARNING and not self.planned
        ):
            with self._turn:
                self._say()
        return is_shown

    def _start(self, record: Any) -> None:
        self._tick()
        rule, wildcards, log = record.rule_name, dict(record.wildcards), Path(record.log[0])
        line = self._lines.setdefault(rule, StageLine(rule, self.planned.get(rule, 1)))
        for result in self.launch.asked:
            if result.dataset == wildcards["dataset"] and (
                any(step.key == wildcards["key"] for step in result.before) or rule == "fetch"
                if "key" in wildcards
                else wildcards == {"dataset": result.dataset, **result.settings}
            ):
                line.names[self.launch.name_of(result)] = None
        for file in (log, logs.progress_file(log)):
            file.unlink(missing_ok=True)  # an earlier job's
        self._failed.pop(record.jobid, None)
        self._running[record.jobid] = Running(line, log)

    def _end(self, number: int, state: str = "") -> None:
        self._tick()
        line = self._running.pop(number).line
        line.finished += not state
        if (state or line.finished >= line.jobs) and not self.is_quiet:
            self._say(line.text(state=state))

    def _follow(self) -> None:
        while not self._has_ended.wait(TICK_SECONDS):
            with self._turn:
                if not self._has_ended.is_set():
                    self._tick()

    def _tick(self) -> None:
        passed, self._ticked = time.monotonic() - self._ticked, time.monotonic()
        for job in self._running.values():
            if new := logs.messages(job.log)[job.told :]:
                job.told += len(new)
                self._say(textwrap.indent("\n".join(new), "  "))
            with suppress(OSError, ValueError):
                job.share = float(logs.progress_file(job.log).read_text())
        live = []
        for line in self._lines.values():
            if shares := [job.share for job in self._running.values() if job.line is line]:
                line.seconds += passed
                live.append(line.text(sum(shares)))
                # The longer a stage takes, the less often it is worth a line.
                if not self._is_live and line.seconds >= max(
                    line.shown_at + LINE_SECONDS, 1.2 * line.shown_at
                ):
                    line.shown_at = line.seconds
                    self._say(*([] if self.is_quiet else live[-1:]))
        if self._is_live and not self.is_quiet:
            self._say(*(text[: shutil.get_terminal_size().columns - 1] for text in live))
            self._drawn = len(live)

    def _say(self, *lines: str) -> None:
        """In place of the lines that are redrawn."""
        erase = f"\r\x1b[{self._drawn}A\x1b[J" if self._drawn else ""
        sys.stderr.write(erase + "".join(f"{line}\n" for line in lines))
        sys.stderr.flush()
        self._drawn = 0


def _interrupt(*_: object) -> None:
    """Snakemake takes an interruption for a failure."""
    interrupted.set()
    raise KeyboardInterrupt


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
