"""An append-only Zarr store of one array a clip: per-frame features, or sampled frames.

It is a folder of segments. A segment is a Zarr group that one writer makes, renames into place and never
changes, so any number of jobs can add to a store at once, and a killed one loses only its open segment.
"""

import logging
import math
import time
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lstm_ls.runtime.errors import Damaged
from lstm_ls.storage.arrays import read_arrays, read_attributes, write_arrays

logger = logging.getLogger(__name__)

SEGMENT_BYTES = 64 << 20
SEGMENT_SECONDS = 60


@dataclass(frozen=True)
class Entry:
    key: str
    rows: np.ndarray  # one for each sampled frame, or run of frames
    warning: str | None = None


@dataclass(frozen=True)
class Place:
    segment: Path
    warning: str | None


def append(store: Path, entries: Iterable[Entry]) -> None:
    store.mkdir(parents=True, exist_ok=True)
    for batch in batches(entries):
        write_segment(store, batch)


def batches(entries: Iterable[Entry], most_bytes: float = math.inf) -> Iterator[list[Entry]]:
    """A segment's worth at a time."""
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


def index(*stores: Path) -> dict[str, Place]:
    """Where each key is. A segment whose record cannot be read is passed over, so its clips are redone."""
    places: dict[str, Place] = {}
    for segment in sorted(segment for store in stores for segment in store.glob("*.zarr")):
        try:
            record = read_attributes(segment, "segment")
        except Damaged:
            continue
        for key in record["keys"]:
            places.setdefault(key, Place(segment, record["warnings"].get(key)))
    return places


def read_keys(store: Path, keys: Collection[str]) -> Iterator[Entry]:
    """Those of the keys that are stored and whole, each once."""
    places = {key: place.segment for key, place in index(store).items() if key in keys}
    for segment in sorted(set(places.values())):
        with suppress(Damaged):
            yield from (entry for entry in read_segment(segment) if places.get(entry.key) == segment)


def read_segment(segment: Path) -> Iterator[Entry]:
    """A damaged segment is moved aside, so that the next run makes its clips again."""
    try:
        record = read_attributes(segment, "segment")
        arrays = read_arrays(segment, "segment")
    except Damaged:
        with suppress(FileNotFoundError):  # another job has moved it
            aside = segment.rename(segment.with_suffix(f".{uuid.uuid4().hex[:8]}.damaged"))
            logger.warning("A damaged segment was moved to %s, which you may delete.", aside)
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
