"""Only the part of a blank stretch in which something is said is a shot."""

import pytest

from lstm_ls.video.requests import Boundary
from lstm_ls.video.scenes import shots_of


@pytest.mark.parametrize(
    ("words", "spoken"),
    [
        ([300], [(298, 302)]),
        ([11, 12, 15.5, 400, 609], [(10, 17.5), (398, 402), (607, 610)]),
        ([5, 615], []),
    ],
)
def test_ten_minutes_of_black_keep_only_the_words(words, spoken):
    assert shots_of([Boundary(10, 610, "black")], 620, words) == [(0, 10), *spoken, (610, 620)]
