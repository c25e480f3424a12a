"""Exact distances from a few word sets to the whole pool, for the lists that a bound cannot settle."""

import numpy as np
from scipy.sparse import csr_array

COMMON_WORDS = 128


class Scan:
    """A distance is the two sets' lengths, less two for each shared word.

    Nearly all sharing is of a few common words. Each of those is a dense row of small integers, which a
    processor adds many at a time; a sparse product counts the others.
    """

    def __init__(self, vectors: csr_array) -> None:
        lengths = np.diff(vectors.indptr)
        small = np.min_scalar_type(-2 * int(lengths.max()) - 1)
        common, rare = np.split(np.argsort(-vectors.sum(0), kind="stable"), [COMMON_WORDS])
        self.lengths = lengths.astype(small)
        self.common, self.rare = vectors[:, common].astype(small), vectors[:, rare].astype(small)
        self.common_users, self.rare_users = -2 * self.common.T.toarray(order="C"), -2 * self.rare.T.tocsr()

    def within(self, sets: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(place in `sets`, word set, distance) of each pair that is no farther apart than its limit."""
        distances = self.common[sets] @ self.common_users  # (sets, pool)
        rare = (self.rare[sets] @ self.rare_users).tocoo()
        distances[rare.coords] += rare.data
        distances += self.lengths
        distances += self.lengths[sets, None]
        limits = np.minimum(limits, np.iinfo(distances.dtype).max).astype(distances.dtype)
        rows, others = np.divmod(np.flatnonzero(distances <= limits[:, None]), len(self.lengths))
        return rows, others, distances[rows, others]
