import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lstm_ls.lists.triplets import triplet_matrices

pytestmark = pytest.mark.quick


@given(arrays(np.int32, st.tuples(st.integers(0, 5), st.integers(1, 6)), elements=st.integers(-1, 4)))
def test_matrices_are_equation_7(distances):
    matrices = triplet_matrices(distances)
    assert matrices.dtype == np.int8
    assert matrices.shape == (*distances.shape, distances.shape[1])
    for n, i, j in np.ndindex(matrices.shape):
        first, second = distances[n, i], distances[n, j]
        expected = 0 if -1 in (first, second) or first == second else 1 if first < second else -1
        assert matrices[n, i, j] == expected


def test_rows_sum_to_the_weights_of_the_linear_loss():
    distances = np.array([[0, 1, 2, 300], [0, 2, 2, -1]], np.int32)
    assert triplet_matrices(distances).sum(axis=2).tolist() == [[3, 1, -1, -3], [2, -1, -1, 0]]
