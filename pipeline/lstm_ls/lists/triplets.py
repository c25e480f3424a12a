"""The ranking triplet matrices of Eq. 7."""

import numpy as np


def triplet_matrices(distances: np.ndarray) -> np.ndarray:
    """(N, k) distances, -1 for padding -> (N, k, k) int8.

    S[n, i, j] is +1 where sentence i is nearer than sentence j, -1 where it is farther, and 0 for ties and
    padding. Squared distances give the same matrices as the paper's Euclidean ones.
    """
    first, second = distances[:, :, None], distances[:, None, :]
    signs = (first < second).view(np.int8)
    signs -= first > second
    signs *= first >= 0
    signs *= second >= 0
    return signs


def graded_matrices(distances: np.ndarray) -> np.ndarray:
    """Eq. 7's signs, each times the gap between its two distances. The gaps that are not 0 average 1."""
    gaps = triplet_matrices(distances) * np.abs(distances[:, :, None] - distances[:, None, :])
    graded: np.ndarray = gaps.astype(np.float32)
    return graded / np.abs(graded[graded != 0]).mean() if graded.any() else graded
