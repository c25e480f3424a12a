"""Mean pooling: the paper's single vector v for a video."""

from collections.abc import Sequence
from pathlib import Path

import dask
import numpy as np

from lstm_ls.config.settings import Pool
from lstm_ls.errors import UserError
from lstm_ls.features.store import index, read_segment


class LostFeatures(UserError):
    pass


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
    store: Path, keys: Sequence[str], settings: Pool, threads: int, frames: int | None = None
) -> np.ndarray:
    """`mean_pool` of each key, stacked, with only one segment a thread in memory."""
    places = index(store)
    if lost := sum(key not in places for key in keys):
        raise LostFeatures(f"The features of {lost} clips are no longer in {store}.")
    wanted: dict[Path, set[str]] = {}
    for key in keys:
        wanted.setdefault(places[key].segment, set()).add(key)
    tasks = [
        dask.delayed(_pool_segment)(segment, frozenset(held), settings, frames)
        for segment, held in wanted.items()
    ]
    parts = dask.compute(*tasks, scheduler="threads", num_workers=threads)
    pooled = {key: vector for part in parts for key, vector in part.items()}
    return np.stack([pooled[key] for key in keys])


def _pool_segment(
    segment: Path, keys: frozenset[str], settings: Pool, frames: int | None
) -> dict[str, np.ndarray]:
    return {
        entry.key: mean_pool(entry.rows, settings, frames)
        for entry in read_segment(segment)
        if entry.key in keys
    }
