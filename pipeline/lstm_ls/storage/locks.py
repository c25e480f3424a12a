"""File locks, and file systems that have none, such as some mounts of NFS and Lustre."""

import errno
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP)


def has_locks(folder: Path) -> bool:
    """Return whether files in a folder, which need not exist yet, can be locked."""
    folder = folder.absolute()
    return _can_lock_in(next(one for one in (folder, *folder.parents) if one.exists()))


@contextmanager
def locked(path: Path, waiting_message: str | None = None) -> Iterator[bool]:
    """Wait for the lock file `path` and hold it. Yield whether it is held, which needs a system with locks.

    filelock's substitute for a lock is not used: after a kill, other machines would wait for it for ever.
    """
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        if is_held := has_locks(path.parent):
            try:
                stack.enter_context(FileLock(path, blocking=False))
            except Timeout:
                if waiting_message:
                    print(waiting_message, file=sys.stderr, flush=True)
                stack.enter_context(FileLock(path))
        yield is_held


@cache
def _can_lock_in(folder: Path) -> bool:
    """Try both kinds of lock on a file of our own: closing a database's file would release SQLite's locks."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        for lock in (fcntl.flock, fcntl.lockf):  # filelock's and SQLite's
            with tempfile.TemporaryFile(prefix=".", dir=folder) as file:
                lock(file.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in NO_LOCKS
    return True
