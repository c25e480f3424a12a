"""Knowing whether a run is alive, so that the lock of one that was killed can be cleared; and sharing GPUs.

Snakemake's lock is a file, which outlives it. So each run and each job also holds a lock that the system
releases. Its file is named for the machine, since one machine may not see another's locks. On a file
system without locks, only Snakemake's tells that a run may be alive.
"""

import atexit
import os
import socket
import sys
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from lstm_ls.runtime.gpus import VISIBLE, visible_gpus
from lstm_ls.storage.atomic import remove, write_text
from lstm_ls.storage.locks import has_locks, locked
from lstm_ls.workflow.planning.steps import LAUNCHES

PROCESSES = LAUNCHES / "processes"
CLUSTER = PROCESSES / "a cluster"
TURN = LAUNCHES / "turn"  # held while a run joins, and while `clean` removes
SNAKEMAKE_LOCKS = Path(".snakemake/locks")
PARENT = "LSTM_LS_PARENT"  # the environment variable with the process that jobs must not outlive
ON_NODE = "LSTM_LS_ON_NODE"  # the one that is set for a job which a cluster runs


def be_present() -> None:
    """Hold a lock for as long as this process lives, by which others see that a run is at work."""
    hold(path := PROCESSES.absolute() / f"{socket.gethostname()}.{os.getpid()}")
    atexit.register(remove, path)


def note_cluster() -> None:
    """Record that this run uses a cluster, whose queued jobs hold no lock yet."""
    write_text(CLUSTER, "")


def uses_cluster() -> bool:
    return CLUSTER.exists()


def is_busy() -> bool | None:
    """Return whether a run or a job is alive here, or None where the file system has no locks."""
    if not has_locks(PROCESSES):
        return None
    try:
        for path in PROCESSES.glob("*"):
            with FileLock(path, blocking=False):
                continue
    except OSError as error:
        return True if isinstance(error, Timeout) else None
    return False


def join_run() -> None:
    """Register this run, and clear Snakemake's lock if the run that left it was killed on this machine."""
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(locked(TURN))
        hosts, locks = {path.stem for path in PROCESSES.glob("*")}, list(SNAKEMAKE_LOCKS.glob("*"))
        if busy := is_busy():
            if locks:
                print("Another run is in progress in this folder.", file=sys.stderr)
        elif locks and (busy is None or hosts != {socket.gethostname()}):
            print(
                "A run on another machine or a cluster holds this folder's lock. If it was killed, wait for "
                "its jobs or cancel them, and then run this command once with --unlock.",
                file=sys.stderr,
            )
        else:
            if locks:
                print("The last run here was killed. Its lock is cleared.", file=sys.stderr)
            for path in (*locks, *PROCESSES.glob("*")):
                remove(path)
        be_present()


def claim_gpu() -> None:
    """Hide all GPUs from this process but one that no other job has, or else one that the fewest have."""
    if len(gpus := visible_gpus()) > 1:
        slots = ((turn, gpu) for turn in count() for gpu in range(len(gpus)))
        folder = LAUNCHES / "gpus" / socket.gethostname()
        # A soft lock can outlive a killed job, which here only makes its GPU the last to be chosen.
        kind = FileLock if has_locks(folder) else SoftFileLock
        os.environ[VISIBLE] = next(
            gpus[gpu] for turn, gpu in slots if _keep(kind(folder / f"{gpu}-{turn}", blocking=False))
        )


def hold(path: Path) -> bool:
    """Lock a file until this process ends. Return False if another process has it."""
    return not has_locks(path.parent) or _keep(FileLock(path, blocking=False))


def _keep(lock: BaseFileLock) -> bool:
    try:
        lock.acquire()
    except OSError as error:  # nobody has a lock whose file cannot be made
        return not isinstance(error, Timeout)
    atexit.register(lock.release)
    return True
