"""Whole pictures for a model that sizes frames itself: upright, in proportion, and never enlarged."""

from fractions import Fraction

import numpy as np
import pytest

from lstm_ls.video.decoding import decode
from lstm_ls.video.requests import Fit, Sampling, Span
from videofiles import plain_frames, write_video

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("stored", "quarters", "pixel_aspect", "expected"),
    [
        ((72, 128), 0, 1, (36, 64)),
        ((128, 72), 0, 1, (64, 36)),
        ((72, 128), 1, 1, (64, 36)),
        ((24, 32), 0, 1, (24, 32)),
        ((64, 64), 0, 2, (32, 64)),
    ],
    ids=["landscape", "portrait", "rotated", "small", "wide pixels"],
)
def test_the_whole_picture_fits(tmp_path, stored, quarters, pixel_aspect, expected):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        stream.set_display_rotation(90 * quarters)

    frames = plain_frames(0, 20, *stored)
    frames[:, : stored[0] // 4, : stored[1] // 4] = 255  # a corner, which a crop would cut
    path = write_video(tmp_path / "a.mp4", frames, prepare=prepare)
    found = decode(Span(path, 1, 2), Sampling(2, 1), Fit(64))
    assert found.pixels.shape == (2, 1, *expected, 3)
    assert found.times == pytest.approx((0.2, 0.7))
    white = np.rot90(found.pixels[0, 0, ..., 0], -quarters) > 127
    assert white[0, 0] and white.mean() == pytest.approx(1 / 16, abs=0.005)
