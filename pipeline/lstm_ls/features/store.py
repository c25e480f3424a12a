"""An append-only Zarr store of one array a clip: per-frame features, or sampled frames.

It is a folder of segments. A segment is a Zarr group that one writer makes, renames into place and never
changes, so any number of jobs can add to a store at once, and a killed one loses only its open segment.
"""

import logging
import math
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lstm_ls.runtime.errors import Damaged, LostFeatures
from lstm_ls.storage.arrays import RowReader, read_arrays, read_attributes, write_arrays

logger = logging.getLogger(__name__)

SEGMENT_BYTES = 64 << 20
SEGMENT_SECONDS = 60


@dataclass(frozen=True)
class Entry:
    """One clip's array, under its key in the store."""

    key: str
    rows: np.ndarray  # one for each sampled frame, or run of frames
    warning: str | None = None


@dataclass(frozen=True)
class Location:
    """The segment that holds a key, and the warning that was stored with it."""

    segment: Path
    warning: str | None


class StoreReader:
    """Reads the features of some keys in any order, and holds none in memory.

    It first checks all their segments, one at a time, so that one run finds all the damage.
    """

    def __init__(self, stores: Sequence[Path], keys: Collection[str]) -> None:
        wanted, locations, self._stores = set(keys), index(*stores), stores
        self._rows: dict[str, tuple[RowReader, int, int]] = {}
        for segment in sorted({locations[key].segment for key in wanted & locations.keys()}):
            with suppress(Damaged):
                counts = [(entry.key, len(entry.rows)) for entry in read_segment(segment)]
                reader, start = RowReader(segment / "rows"), 0
                for key, count in counts:
                    if key in wanted and locations[key].segment == segment:
                        self._rows[key] = reader, start, start + count
                    start += count
        if lost := len(wanted - self._rows.keys()):
            raise LostFeatures(lost, stores)

    def rows(self, key: str) -> np.ndarray:
        """Return one key's features, (frames, width)."""
        reader, start, stop = self._rows[key]
        try:
            return reader.read(start, stop)
        except Damaged as error:
            raise LostFeatures(1, self._stores) from error


def append(store: Path, entries: Iterable[Entry]) -> None:
    store.mkdir(parents=True, exist_ok=True)
    for batch in batches(entries):
        write_segment(store, batch)


def batches(entries: Iterable[Entry], most_bytes: float = math.inf) -> Iterator[list[Entry]]:
    """Yield the entries in batches, each of which becomes one segment."""
    batch: list[Entry] = []
    size, opened = 0, time.monotonic()
    for entry in entries:
        batch.append(entry)
        size += entry.rows.nbytes
        if size >= min(most_bytes, SEGMENT_BYTES) or time.monotonic() - opened >= SEGMENT_SECONDS:
            yield batch
            batch, size, opened = [], 0, time.monotonic()
    if batch:
        yield batch


def index(*stores: Path) -> dict[str, Location]:
    """Return where each key is stored. An unreadable segment is skipped, so its clips are redone."""
    locations: dict[str, Location] = {}
    for segment in sorted(segment for store in stores for segment in store.glob("*.zarr")):
        try:
            record = read_attributes(segment, "segment")
        except Damaged:
            continue
        for key in record["keys"]:
            locations.setdefault(key, Location(segment, record["warnings"].get(key)))
    return locations


def read_keys(store: Path, keys: Collection[str]) -> Iterator[Entry]:
    """Yield the entry of each of these keys that is stored and undamaged."""
    locations = {key: location.segment for key, location in index(store).items() if key in keys}
    for segment in sorted(set(locations.values())):
        with suppress(Damaged):
            yield from (entry for entry in read_segment(segment) if locations.get(entry.key) == segment)


def read_segment(segment: Path) -> Iterator[Entry]:
    """Yield a segment's entries. A damaged one is moved aside, so that the next run redoes its clips."""
    try:
        record = read_attributes(segment, "segment")
        arrays = read_arrays(segment, "segment")
    except Damaged:
        with suppress(FileNotFoundError):  # another job has moved it
            aside = segment.rename(segment.with_suffix(f".{uuid.uuid4().hex[:8]}.damaged"))
            logger.warning(
                "A damaged part of the feature store was moved to %s, which you may delete.", aside
            )
        raise
    for key, rows in zip(record["keys"], np.split(arrays["rows"], arrays["ends"][:-1]), strict=True):
        yield Entry(key, rows, record["warnings"].get(key))


def write_segment(store: Path, batch: list[Entry]) -> None:
    write_arrays(
        store / f"{uuid.uuid4().hex}.zarr",
        "segment",
        {
            "rows": np.concatenate([entry.rows for entry in batch]),
            "ends": np.cumsum([len(entry.rows) for entry in batch]),
        },
        {
            "keys": [entry.key for entry in batch],
            "warnings": {entry.key: entry.warning for entry in batch if entry.warning},
        },
    )
