import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lstm_ls.video.decoding import decode
from lstm_ls.video.requests import Geometry, Sampling, Span
from lstm_ls.video.sampling import choose
from videofiles import frame_numbers, numbered_frames, plain_frames, sample, uniform, write_video

pytestmark = pytest.mark.quick


@given(st.integers(1, 5000), st.integers(1, 64), st.sampled_from([12, 30000 / 1001, 60, 240]))
def test_single_frames_follow_the_formula_despite_rounded_stamps(n, count, rate):
    durations = np.diff(np.round(np.arange(n + 1) / rate, 3))
    assert choose(n, Sampling(count, 1), durations)[:, 0].tolist() == uniform(n, count)


@given(st.integers(16, 3000), st.integers(1, 40))
def test_runs_are_consecutive_distinct_and_evenly_spread(n, count):
    runs = choose(n, Sampling(count, 16))
    assert runs.shape == (min(count, math.ceil(n / 16)), 16)
    assert (np.diff(runs, axis=1) == 1).all()
    assert (np.diff(runs[:, 0]) > 0).all()
    assert abs(runs[0, 0] - (n - 1 - runs[-1, -1])) <= 1


def test_stamps_out_of_order_are_ignored():
    durations = np.diff([0, 0.3, 0.1, 0.2, 5, 5.1, 5.2])
    assert choose(6, Sampling(6, 1), durations)[:, 0].tolist() == list(range(6))


@pytest.mark.parametrize(
    ("n", "runs"),
    [
        (5, [[0, 1, 2, 3, *[4] * 12]]),
        (20, [range(16), range(4, 20)]),
        (120, [range(12, 28), range(52, 68), range(92, 108)]),
    ],
)
def test_runs_from_a_file(tmp_path, n, runs):
    pixels = sample(write_video(tmp_path / "a.mp4", numbered_frames(n)), 3, 16).pixels
    assert pixels.dtype == np.uint8
    assert frame_numbers(pixels) == [list(run) for run in runs]


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic", "lanczos"])
@pytest.mark.parametrize(("resize", "size"), [(40, (71, 40)), ((36, 50), (50, 36))])
def test_resize_and_crop_equal_pillows(tmp_path, interpolation, resize, size):
    frames = np.random.default_rng(0).integers(0, 256, (1, 54, 96, 3), np.uint8)
    path = write_video(tmp_path / "a.avi", frames, codec="png", pix_fmt="rgb24")
    resized = np.asarray(Image.fromarray(frames[0]).resize(size, Image.Resampling[interpolation.upper()]))
    top, left = round((size[1] - 32) / 2), round((size[0] - 28) / 2)
    pixels = decode(Span(path), Sampling(1, 1), Geometry(resize, (32, 28), interpolation)).pixels
    assert np.array_equal(pixels[0, 0], resized[top : top + 32, left : left + 28])


def test_thin_strip_is_cropped_at_its_centre(tmp_path):
    frames = plain_frames(0, 1, 2, 8000)
    frames[:, :, 3990:4010] = 255
    path = write_video(tmp_path / "a.avi", frames, codec="png", pix_fmt="rgb24")
    assert decode(Span(path), Sampling(1, 1), Geometry(224, (224, 224), "bicubic")).pixels.min() == 255
