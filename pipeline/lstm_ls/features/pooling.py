"""Mean pooling: the paper's single vector v for a video."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import dask
import numpy as np

from lstm_ls.config.settings import Pool
from lstm_ls.features.store import index, read_segment
from lstm_ls.runtime.errors import Damaged, UserError


class LostFeatures(UserError):
    pass


class _Wanted(NamedTuple):
    segment: Path
    keys: frozenset[str]


def mean_pool(rows: np.ndarray, settings: Pool, frames: int | None = None) -> np.ndarray:
    """(n, features) -> (features,). With `frames`, that many equal parts of the clip: (frames, features)."""
    rows = rows.astype(np.float64)
    if settings.normalise:
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    if frames is None:
        pooled: np.ndarray = rows.mean(axis=0).astype(np.float32)
    else:
        # How much of each row lies in each part: (frames, n).
        edges = np.arange(frames + 1)[:, None] * len(rows) / frames - np.arange(len(rows))
        pooled = (np.diff(edges.clip(0, 1), axis=0) @ rows * frames / len(rows)).astype(np.float32)
    return pooled


def pool_store(
    stores: Sequence[Path],
    keys: Sequence[str],
    settings: Pool,
    threads: int,
    frames: int | None = None,
    scheduler: str | None = None,
) -> np.ndarray:
    """`mean_pool` of each key, stacked, with one segment a thread in memory, here or on a Dask cluster."""
    places = index(*stores)
    wanted: dict[Path, set[str]] = {}
    for key in (key for key in keys if key in places):
        wanted.setdefault(places[key].segment.absolute(), set()).add(key)
    task = partial(_pool_segment, settings, frames)
    work = [_Wanted(segment, frozenset(held)) for segment, held in wanted.items()]
    if scheduler:
        from lstm_ls.runtime.dask_cluster import on_cluster

        parts = on_cluster(scheduler, task, work)
    else:
        parts = dask.compute(
            *(dask.delayed(partial(task, one))() for one in work), scheduler="threads", num_workers=threads
        )
    pooled = {key: vector for part in parts for key, vector in part.items()}
    if lost := len(set(keys) - pooled.keys()):
        where = " and ".join(map(str, stores))
        raise LostFeatures(f"The features of {lost} clips in {where} are missing or damaged.")
    return np.stack([pooled[key] for key in keys])


def _pool_segment(settings: Pool, frames: int | None, wanted: _Wanted) -> dict[str, np.ndarray]:
    if not wanted.segment.parent.is_dir():
        raise UserError(f"A Dask worker cannot see {wanted.segment.parent}. Put cache_dir on a shared disk.")
    try:
        entries = [entry for entry in read_segment(wanted.segment) if entry.key in wanted.keys]
    except Damaged:
        return {}  # the others are still read, so that one run finds all the damage
    return {entry.key: mean_pool(entry.rows, settings, frames) for entry in entries}
