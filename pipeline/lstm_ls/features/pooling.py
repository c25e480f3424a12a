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


def mean_pool(rows: np.ndarray, settings: Pool) -> np.ndarray:
    """(frames, features) -> (features,)"""
    rows = rows.astype(np.float64)
    if settings.normalise:
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    pooled: np.ndarray = rows.mean(axis=0).astype(np.float32)
    return pooled


def pool_store(store: Path, keys: Sequence[str], settings: Pool, threads: int) -> np.ndarray:
    """(len(keys), features), with only one segment a thread in memory."""
    places = index(store)
    if lost := sum(key not in places for key in keys):
        raise LostFeatures(f"The features of {lost} clips are no longer in {store}.")
    wanted: dict[Path, set[str]] = {}
    for key in keys:
        wanted.setdefault(places[key].segment, set()).add(key)
    tasks = [
        dask.delayed(_pool_segment)(segment, frozenset(held), settings) for segment, held in wanted.items()
    ]
    parts = dask.compute(*tasks, scheduler="threads", num_workers=threads)
    pooled = {key: vector for part in parts for key, vector in part.items()}
    return np.stack([pooled[key] for key in keys])


def _pool_segment(segment: Path, keys: frozenset[str], settings: Pool) -> dict[str, np.ndarray]:
    return {
        entry.key: mean_pool(entry.rows, settings) for entry in read_segment(segment) if entry.key in keys
    }
