"""Whether a difference is called real."""

import numpy as np
import pytest

from comparisons import comparison, system
from lstm_ls.report.verdicts import verdict
from lstm_ls.scoring.statistics import Interval

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("difference", "covers_seeds", "widening", "words"),
    [
        ((3, 0.1, 6), True, 1, "real gain"),
        ((-3, -6, -0.1), True, 1, "real loss"),
        ((3, 0.04, 6), True, 1, "may be noise"),  # printed as 0.0
        ((3, -1, 7), False, 1.3, "may be noise"),
        ((0, 0, 0), True, 1, "no difference"),
        ((3, 1, 5), False, 1, "unproven gain: one seed"),
        ((-3, -5.5, -0.5), True, 1.3, "unproven loss: many rows"),
        ((-3, -5.2, -0.8), True, 1.3, "real loss"),
    ],
)
def test_a_verdict_is_what_the_interval_supports(difference, covers_seeds, widening, words):
    widened = (difference[0] + widening * (end - difference[0]) for end in difference)
    assert verdict(Interval(*difference), Interval(*widened), covers_seeds) == words


def test_among_many_equal_systems_few_studies_find_a_real_difference():
    random, plain, real = np.random.default_rng(0), 0, 0
    for _ in range(40):
        study = comparison(
            *(system(n, random.normal(80, 20, (1, 20)), is_trained=False) for n in "abcdefghi")
        )
        plain += any(own["cider"].low * own["cider"].high > 0 for own in study.differences.values())
        real += any(own["cider"].startswith("real") for own in study.verdicts.values())
    assert real <= 3 < 8 <= plain
