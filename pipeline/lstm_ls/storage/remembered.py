"""Checksums of large files, which are remembered so that each state of a file is read only once."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import file_digest, file_state

logger = logging.getLogger(__name__)

CLOCK_TICK = 0.05  # seconds within which a second write may leave a file's times as they are
LONG_READ = 2 << 30  # bytes, after which the wait is explained


def remembering_digests(cache_dir: Path, folder: Path) -> Callable[[Path], str]:
    """Return a `file_digest` for the files of `folder`, which keeps what it finds under `cache_dir`."""
    cache, read = Cache(cache_dir, "digests", str(folder)), 0

    def sha256(file: Path) -> str:
        nonlocal read
        key, status = f"{file} {file_state(file)}", file.stat()
        with suppress(OSError):  # the cache may be out of reach
            if known := cache.get([key]):
                return str(known[key])
        if read < LONG_READ <= read + status.st_size:
            logger.warning("Reading the files in %s once, to see whether they have changed.", folder)
        read += status.st_size
        is_settled = abs(time.time() - status.st_ctime) > CLOCK_TICK
        found = file_digest(file)
        if is_settled:
            with suppress(OSError):  # or read-only
                cache.put(key, found)
        return found

    return sha256
