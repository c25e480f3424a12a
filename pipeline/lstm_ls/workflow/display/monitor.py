"""Following a run through the events in Snakemake's log, and through the files that running jobs write.

It passes each stage's progress and the jobs' messages to a display, and says how the run ended.
"""

import logging
import os
import signal
import textwrap
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake_interface_logger_plugins.common import LogEvent

from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.progress import read_progress
from lstm_ls.workflow.display.stages import StageProgress, stage_display
from lstm_ls.workflow.display.summary import summary
from lstm_ls.workflow.display.time_left import JobProgress, ShardSize, Status
from lstm_ls.workflow.execution import logs
from lstm_ls.workflow.snakefile.launch import Launch

BRIEF = "LSTM_LS_BRIEF"  # the environment variable that keeps Snakemake's own log from the screen
POLL_SECONDS = 0.5
NOTHING = "Nothing to be done."
INTERRUPTED = "Interrupted. What was finished is kept, and the same command will resume."

interrupted = threading.Event()


@dataclass
class RunningJob:
    stage: StageProgress
    progress: JobProgress
    log: Path
    shown_lines: int = 0  # of its log's messages


def ends_planning(record: logging.LogRecord) -> bool:
    """Return whether Snakemake says in this record which jobs it will run, or that there are none."""
    return getattr(record, "event", None) == LogEvent.RUN_INFO or record.msg == NOTHING_TO_BE_DONE_MSG


class RunMonitor(logging.Handler):
    """A handler of Snakemake's log, with a thread that polls the running jobs' files.

    `planned_jobs` returns Snakemake's jobs that have to run, once it has planned them.
    """

    def __init__(
        self, launch: Launch, planned_jobs: Callable[[], Iterable[Any]], *, is_dry: bool, is_quiet: bool
    ) -> None:
        super().__init__()
        self.lock = self._lock = threading.RLock()  # logging holds it while it calls `emit`
        self.launch, self.is_dry, self.is_quiet = launch, is_dry, is_quiet
        self.is_brief = bool(os.environ.get(BRIEF)) and not is_dry
        self._display = stage_display(may_redraw=self.is_brief)
        self._planned_jobs, self._is_planned = planned_jobs, False
        self._jobs: dict[tuple[str, str, str | None], JobProgress] = {}  # by rule, step and shard
        self._sizes: dict[str, dict[str, ShardSize]] = {}  # by data set and shard
        self._stages: dict[str, StageProgress] = {}
        self._running: dict[int, RunningJob] = {}
        self._failed: dict[int, logs.FailedJob] = {}
        self._errors: list[str] = []
        self._log_files: list[str] = []
        self._has_started = self._is_done = False
        self._polled_at, self._has_ended = time.monotonic(), threading.Event()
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
        if event == LogEvent.RUN_INFO and not self._is_planned:
            self._is_planned, self._is_done = True, self.is_dry
            for planned in () if self.is_dry else self._planned_jobs():
                self._job(planned.rule.name, planned.wildcards_dict)
            files = (one for one in self._snakemake.handlers if isinstance(one, logging.FileHandler))
            self._log_files = [os.path.relpath(one.baseFilename) for one in files if self.is_brief]
            threading.Thread(target=self._keep_polling, daemon=True).start()
        elif record.msg == NOTHING_TO_BE_DONE_MSG:
            self._is_done = True
            if self.is_brief:
                self._display.print(NOTHING)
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
            self._failed[record.jobid] = logs.FailedJob(job.stage.rule, job.log, record.rule_msg)
            self._end(record.jobid, "stopped" if interrupted.is_set() else "failed")
        elif record.levelno >= logging.ERROR and self._is_planned and self.is_brief:
            self._errors.append(record.getMessage())

    def close(self) -> None:
        """Say how the run ended. Snakemake calls this after success, failure and interruption alike."""
        with self._lock:
            if self._has_ended.is_set():
                return
            self._has_ended.set()
            self._display.close()
        if interrupted.is_set():
            self._display.print("", INTERRUPTED)
        elif not self._is_done and (self._failed or self._errors):
            self._display.print("", logs.causes(self._failed.values()) or "\n".join(self._errors))
            self._display.print(*(f"Snakemake's log is {file}" for file in self._log_files))
        elif self._is_done:
            self._display.print(*self.launch.notes_on_edits())
            if not self.is_dry and not self.is_quiet:
                print(*summary(self.launch), sep="\n", flush=True)
        super().close()

    def _is_for_screen(self, record: logging.LogRecord) -> bool:
        """Let through Snakemake's warnings, errors of planning, and the output of commands like --unlock."""
        event = getattr(record, "event", None)
        self._has_started |= event == LogEvent.WORKFLOW_STARTED
        if not self._has_started or event == LogEvent.SHELLCMD:
            return True
        is_planning_error = record.levelno > logging.WARNING and not self._is_planned
        if is_shown := record.levelno == logging.WARNING or is_planning_error:
            with self._lock:
                self._display.show_running([])  # or the next redrawing would erase part of it
        return is_shown

    def _job(self, rule: str, wildcards: Mapping[str, str]) -> JobProgress:
        """Return a job's progress. A job that is new joins those that wait in its stage."""
        step = " ".join(value for name, value in sorted(wildcards.items()) if name != "shard")
        if (name := (rule, step, shard := wildcards.get("shard"))) not in self._jobs:
            size = self._shard_sizes(wildcards["dataset"]).get(shard, ShardSize()) if shard else ShardSize()
            self._jobs[name] = JobProgress(rule, step, size)
            self._stages.setdefault(rule, StageProgress(rule)).jobs.append(self._jobs[name])
        return self._jobs[name]

    def _shard_sizes(self, dataset: str) -> dict[str, ShardSize]:
        """Return the sizes of the shards that have files. None has, if the videos are yet to be fetched."""
        if dataset not in self._sizes:
            self._sizes[dataset] = {}
            with suppress(UserError):
                self._sizes[dataset] = {
                    shard: ShardSize(files=len(items), bytes=sum(item.size for item in items) or 1)
                    for shard, items in self.launch.plan.inventory(dataset).items()
                    if items
                }
        return self._sizes[dataset]

    def _start(self, record: Any) -> None:
        self._poll()
        rule, wildcards, log = record.rule_name, dict(record.wildcards), Path(record.log[0])
        progress, stage = self._job(rule, wildcards), self._stages[rule]
        progress.status = Status.RUNNING
        for result in self.launch.asked:
            if result.dataset == wildcards["dataset"] and (
                any(step.key == wildcards["key"] for step in result.before) or rule == "fetch"
                if "key" in wildcards
                else wildcards == {"dataset": result.dataset, **result.settings}
            ):
                stage.names[self.launch.name_of(result)] = None
        for file in (log, logs.progress_file(log)):
            file.unlink(missing_ok=True)  # an earlier job's
        self._failed.pop(record.jobid, None)
        self._running[record.jobid] = RunningJob(stage, progress, log)

    def _end(self, number: int, failure: str = "") -> None:
        self._poll()
        job = self._running.pop(number)
        stage, job.progress.status = job.stage, Status.FINISHED
        if failure:
            job.progress.fail()
        if (failure or stage.is_done) and not self.is_quiet:
            self._display.show_running([one for one in self._running_stages() if one is not stage])
            self._display.print_stage(stage, failure)

    def _keep_polling(self) -> None:
        while not self._has_ended.wait(POLL_SECONDS):
            with self._lock:
                if not self._has_ended.is_set():
                    self._poll()

    def _poll(self) -> None:
        """Show the running jobs' new messages and their progress."""
        passed, self._polled_at = time.monotonic() - self._polled_at, time.monotonic()
        for stage in (stages := self._running_stages()):
            stage.advance(passed)
        for job in self._running.values():
            if new := logs.messages(job.log)[job.shown_lines :]:
                job.shown_lines += len(new)
                self._display.print(textwrap.indent("\n".join(new), "  "))
            if reading := read_progress(logs.progress_file(job.log)):
                job.progress.record(reading)
        if not self.is_quiet:
            self._display.show_running(stages)

    def _running_stages(self) -> list[StageProgress]:
        running = [stage for stage in self._stages.values() if stage.running]
        return sorted(running, key=lambda stage: -stage.seconds)


def _interrupt(*_: object) -> None:
    """Note that the user pressed Ctrl-C, which Snakemake would report as a failure."""
    interrupted.set()
    raise KeyboardInterrupt
