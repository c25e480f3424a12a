"""Knowing whether a run is alive, so that the lock of one that was killed can be cleared.

Snakemake's lock is a file, which outlives it. So each run and each job also holds a shared lock on RUNNING,
which the system releases. That file names where they ran, since one machine may not see another's locks.
"""

import fcntl
import socket
import sys
from pathlib import Path
from typing import IO

from lstm_ls.planning.steps import LAUNCHES
from lstm_ls.storage.atomic import remove

RUNNING = LAUNCHES / "running"
PARENT = "LSTM_LS_PARENT"  # the environment variable with the process that jobs must not outlive
SNAKEMAKE_LOCKS = Path(".snakemake/locks")

_held: list[IO[str]] = []


def hold(path: Path, *, shared: bool = False) -> bool | None:
    """Lock a file until this process ends. False where another has it; None where there are no locks."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a+")
    try:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        file.close()
        return False if isinstance(error, BlockingIOError) else None
    _held.append(file)
    return True


def join_run() -> None:
    host, is_alone = socket.gethostname(), hold(RUNNING)
    locks = list(SNAKEMAKE_LOCKS.glob("*"))
    if locks and is_alone and set(RUNNING.read_text().splitlines()) == {host}:
        print("The last run here was killed. Its lock is cleared.", file=sys.stderr)
        for lock in locks:
            remove(lock)
    elif locks and is_alone is False:
        print("Another run is at work in this folder.", file=sys.stderr)
    elif locks:
        print(
            "A run on another machine or a cluster holds this folder's lock. If it was killed, wait for its "
            "jobs or cancel them, and then run this command once with --unlock.",
            file=sys.stderr,
        )
    if is_alone:
        if not locks:
            RUNNING.write_text("")
        _held.pop().close()
    hold(RUNNING, shared=True)
    note_place(host)


def note_place(place: str) -> None:
    with RUNNING.open("a") as file:
        print(place, file=file)
