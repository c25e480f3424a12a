"""A clip's views: which frames each has, and which are dropped."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.features.views import LEAST_DIFFERENCE, distinct_views
from lstm_ls.video.requests import Sampling
from lstm_ls.video.sampling import choose
from videofiles import frame_numbers, numbered_frames

pytestmark = pytest.mark.quick


@given(st.integers(1, 400), st.integers(1, 6), st.sampled_from([3, 5, 15]), st.booleans())
def test_the_first_view_has_the_frames_of_a_single_view(count, frames, views, is_variable):
    durations = np.random.default_rng(count).choice([0.04, 0.1, 0.5], count) if is_variable else None
    sampled = numbered_frames(count, 4, 4)[choose(count, Sampling(views * frames, 1), durations)]
    found = frame_numbers(distinct_views(sampled, views))
    assert found[:frames] == choose(count, Sampling(frames, 1), durations).tolist()


def kept(levels, views):
    pixels = np.array(levels, np.uint8).reshape(-1, 1, 1, 1, 1).repeat(3, 4)
    return distinct_views(pixels, views)[:, 0, 0, 0, 0].tolist()


def test_each_view_spans_the_whole_clip_and_the_nearest_to_the_middle_come_first():
    assert kept([0, 10, 20, 30, 40, 50], 3) == [10, 40, 0, 30, 20, 50]
    assert kept([0, 10, 20, 30, 40], 5) == [20, 10, 30, 0, 40]


def test_a_view_that_is_like_any_earlier_one_is_dropped():
    assert kept([99, 100, 101], 3) == [100]
    assert kept([0, 100, 1], 3) == [100, 0]
    assert kept([101 - LEAST_DIFFERENCE, 100, 100 + LEAST_DIFFERENCE], 3) == [100, 100 + LEAST_DIFFERENCE]
