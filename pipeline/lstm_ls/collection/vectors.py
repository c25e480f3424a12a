"""The unit vector that stands for a scene's picture, in the search index and when copies are sought."""

from collections.abc import Iterator, Sequence, Set
from pathlib import Path

import numpy as np

from lstm_ls.config.settings import Pool
from lstm_ls.features.pooling import mean_pool
from lstm_ls.features.store import read_keys


def picture_vector(features: np.ndarray) -> np.ndarray:
    """Return the unit vector of a scene's features, (frames, width)."""
    vector = mean_pool(features, Pool(normalise=True))
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def picture_vectors(stores: Sequence[Path], keys: Set[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each of these keys that is stored, once, with its vector."""
    lacking = set(keys)
    for entry in (one for store in stores for one in read_keys(store, frozenset(lacking))):
        lacking.discard(entry.key)
        yield entry.key, picture_vector(entry.rows)
