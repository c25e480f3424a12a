"""Stable names for settings and file contents."""

import hashlib
import json
from pathlib import Path


def digest(value: object, length: int = 12) -> str:
    """Return a short hash of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_state(path: Path) -> str:
    """Return a text that changes when the file is written or replaced, even with its size and mtime kept.

    It also changes when the file is copied or moved, so it only tells when to read the bytes again.
    """
    status = path.stat()
    # FAT and exFAT report the mtime as the ctime, and number their inodes anew each time they are mounted.
    inode = status.st_ino if status.st_ctime_ns != status.st_mtime_ns else 0
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {inode}"
