"""The ranking triplet matrices of Eq. 7."""

import numpy as np
import pandas as pd

from lstm_ls.lists.table import list_rows, mean_gap


def triplets_of(table: pd.DataFrame, graded: bool) -> np.ndarray:
    """Return a matrix for each list in a table of ranked lists, (lists, K, K).

    A `graded` one holds the differences between the scores, and any other only their signs.
    """
    rows, scores = list_rows(table), table["score"].to_numpy()
    distances = np.where(rows < 0, -1, scores.max(initial=0) - scores[rows])
    return _gap_matrices(distances) if graded else triplet_matrices(distances)


def triplet_matrices(distances: np.ndarray) -> np.ndarray:
    """Map (N, k) distances, with -1 for padding, to (N, k, k) int8 matrices.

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
    """Return Eq. 7's signs, each times the gap between its distances. The gaps that are not 0 average 1."""
    gaps = _gap_matrices(distances)
    return gaps / mean_gap(gaps)


def _gap_matrices(distances: np.ndarray) -> np.ndarray:
    gaps: np.ndarray = triplet_matrices(distances) * np.abs(distances[:, :, None] - distances[:, None, :])
    return gaps.astype(np.float32)
