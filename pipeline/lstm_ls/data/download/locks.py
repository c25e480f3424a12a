"""One downloader at a time, since projects share a cache and jobs share a data folder."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def locked(path: Path, subject: Path) -> Iterator[None]:
    """Hold the lock file `path`. The system releases it when a process dies, so it is never stale."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another process that is downloading {subject}.", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
