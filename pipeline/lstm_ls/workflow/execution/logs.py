"""A job's log. The job writes it, and the run reads it, on whichever machine each is."""

import faulthandler
import logging
import socket
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lstm_ls.runtime.errors import listing

CAUSE = "Error: "  # starts the last message of a job that fails
DETAIL = "# "  # starts each line that is not for the terminal
LINES_BEFORE = 8
NO_CAUSE = (
    "Error: the job ended without giving a cause. It may have crashed, "
    "been killed or cancelled, exceeded a limit on memory or time, or found the disk full. "
    "Run the same command again to continue from where it stopped."
)


class FailedJob(NamedTuple):
    rule: str
    log: Path
    scheduler_said: str | None


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return textwrap.indent(record.getMessage(), DETAIL if record.levelno < logging.INFO else "")


def write_to(log: Path) -> None:
    """Send this process's messages, and the trace of any crash, to a job's log."""
    file = log.open("w", encoding="utf-8", errors="backslashreplace")
    faulthandler.enable(file)
    logging.raiseExceptions = False  # the disk may be full
    logger = logging.getLogger("lstm_ls")
    logger.handlers, logger.propagate = [logging.StreamHandler(file)], False
    logger.handlers[0].setFormatter(_Formatter())
    logger.setLevel(logging.DEBUG)
    # This also takes a block of the disk, in which there is room to say that the rest is full.
    logger.debug("Started on %s.", socket.gethostname())


def progress_file(log: Path) -> Path:
    return log.with_name(f".{log.stem}.progress")


def messages(log: Path) -> list[str]:
    """Return a log's lines that are for the terminal, up to the cause of a failure."""
    return [line for line in _read(log)[0] if not line.startswith(DETAIL)]


def causes(failures: Iterable[FailedJob]) -> str:
    """Return the end of each failed job's log. A cause that several have is told once."""
    told: dict[str, str] = {}
    for rule, log, scheduler_said in failures:
        lines, cause = _read(log)
        # Where the job gave no cause, what it was doing is the best clue.
        clues = [] if cause else [line.removeprefix(DETAIL) for line in lines[-LINES_BEFORE:]]
        parts = [f"{rule} failed. Its log is {log}", listing(clues), cause or scheduler_said]
        told.setdefault(cause, "\n".join(filter(None, [*parts, "" if cause else NO_CAUSE])))
    return "\n\n".join(told.values())


def _read(log: Path) -> tuple[list[str], str]:
    try:
        text = "\n" + log.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return [], ""
    before, start, cause = text.rpartition("\n")[0].partition(f"\n{CAUSE}")
    return before.split("\n")[1:], f"{start}{cause}".strip()
