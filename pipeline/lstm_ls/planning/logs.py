"""Bringing the jobs' logs to the terminal."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from lstm_ls.runtime.errors import listing
from lstm_ls.runtime.progress import LINE_SECONDS

CAUSE = "Error: "  # starts the last message of a job that fails
LINES_BEFORE = 8
NO_CAUSE = (
    "Error: it ended without giving a cause. It crashed, was killed or cancelled, passed a limit on memory "
    "or time, or found the disk full. The same command goes on from where it stopped."
)


def failures(jobs: Iterable[tuple[str, Path]]) -> str:
    """The end of each failed job's log. A cause that several have is told once."""
    told: dict[str, str] = {}
    for rule, log in sorted(jobs):
        lines = _tail(log)
        start = max((place for place, line in enumerate(lines) if line.startswith(CAUSE)), default=len(lines))
        cause = "\n".join(lines[start:]) or NO_CAUSE
        parts = [f"{rule} failed. Its log is {log}", listing(lines[:start][-LINES_BEFORE:]), cause]
        told.setdefault(cause, "\n".join(filter(None, parts)))
    return "\n\n".join(told.values())


def relay(logs: Callable[[], Iterable[Path]]) -> None:
    """From now on, show the newest line in the log of each job that runs on another machine."""

    def watch() -> None:
        shown: dict[Path, list[str]] = {}
        while True:
            time.sleep(LINE_SECONDS)
            for log in logs():
                if (last := _tail(log)[-1:]) and last != shown.get(log):
                    print(*last, file=sys.stderr)
                    shown[log] = last

    threading.Thread(target=watch, daemon=True).start()


def _tail(log: Path) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 16)))
            return [line for line in file.read().decode(errors="replace").splitlines() if line.strip()]
    except OSError:
        return []
