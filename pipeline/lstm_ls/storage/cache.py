"""The keyed cache, for small results that are costly to compute: captions, cuts, transcripts, embeddings.

A cache is a folder of logs, with a line for each entry. Each writer appends to a log of its own, so jobs on
several machines need no lock, and a killed job loses nothing that it has finished.
"""

import json
import threading
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lstm_ls.runtime.errors import Failure
from lstm_ls.storage.digests import digest

CHECKSUM_LENGTH, KEY_LENGTH = 8, 32  # a line is a checksum, a hash of the key, and the value as JSON


class Cache:
    """JSON values by key. `depends_on` is all else that determines them, such as settings and versions."""

    def __init__(self, cache_dir: Path, kind: str, *depends_on: object) -> None:
        self.folder = cache_dir / kind / digest(depends_on)
        self._own_log: Path | None = None
        self._offsets: dict[bytes, tuple[Path, int]] = {}
        self._indexed_bytes: dict[Path, int] = defaultdict(int)
        self._lock = threading.Lock()

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return the values of those keys that are cached."""
        found = dict(self._read(wanted := list(keys)))
        if missing := [key for key in wanted if key not in found]:
            with self._lock:
                self._index_new_lines()
            found.update(self._read(missing))
        return found

    def put(self, key: str, value: object) -> None:
        """Store a value, which other processes can read as soon as this returns."""
        body = _hashed(key) + json.dumps(value).encode() + b"\n"
        with self._lock:
            # A log is not continued after a failed write, which may have left half a line, nor is a deleted
            # log's name used again, since readers remember how much of it they have read.
            log, self._own_log = self._own_log, None
            if log is None or not log.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                log = self.folder / f"{uuid.uuid4().hex}.log"
            with log.open("ab") as file:
                file.write(_checksum(body) + body)
            self._own_log = log

    def get_or_compute(
        self, keys: Iterable[str], compute: Callable[[list[str]], Iterable[Any]]
    ) -> dict[str, Any]:
        """Return every key's value. `compute` yields those of the keys that are not cached, in order.

        Each is stored as it arrives, unless it is a `Failure`.
        """
        found = self.get(wanted := dict.fromkeys(keys))
        if missing := [key for key in wanted if key not in found]:
            for key, value in zip(missing, compute(missing), strict=True):
                found[key] = value
                if not isinstance(value, Failure):
                    self.put(key, value)
        return found

    def _read(self, keys: Iterable[str]) -> Iterator[tuple[str, Any]]:
        """Yield the keys whose indexed lines are still intact, with their values."""
        for key in keys:
            if location := self._offsets.get(hashed := _hashed(key)):
                with suppress(FileNotFoundError), location[0].open("rb") as file:  # users may delete a cache
                    file.seek(location[1])
                    if _is_whole(line := file.readline()) and line.startswith(hashed, CHECKSUM_LENGTH):
                        yield key, json.loads(line[CHECKSUM_LENGTH + KEY_LENGTH :])

    def _index_new_lines(self) -> None:
        """Index the lines written since the last call. A damaged one is skipped, and so is computed again."""
        for log in sorted(self.folder.glob("*.log")):
            with suppress(FileNotFoundError), log.open("rb") as file:
                file.seek(self._indexed_bytes[log])
                while (line := file.readline()).endswith(b"\n"):  # or it is still being written
                    if _is_whole(line):
                        key = line[CHECKSUM_LENGTH : CHECKSUM_LENGTH + KEY_LENGTH]
                        self._offsets[key] = log, self._indexed_bytes[log]
                    self._indexed_bytes[log] += len(line)


def _hashed(key: str) -> bytes:
    return digest(key, KEY_LENGTH).encode()


def _checksum(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body)


def _is_whole(line: bytes) -> bool:
    return line[:CHECKSUM_LENGTH] == _checksum(line[CHECKSUM_LENGTH:])
