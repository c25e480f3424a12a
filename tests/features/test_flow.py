import numpy as np
import pytest
from PIL import Image

from lstm_ls.features.flow import flow_images

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(("right", "down"), [(0, 0), (4, 0), (0, -2)])
def test_a_shift_gives_its_direction_and_speed(right, down):
    coarse = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    frame = np.asarray(Image.fromarray(coarse).resize((128, 128), Image.Resampling.BICUBIC))
    images = flow_images(np.stack([frame, np.roll(frame, (down, right), (0, 1))])[None])
    assert images.shape == (1, 1, 128, 128, 3)
    expected = [128 + 127 * right / 8, 128 + 127 * down / 8, 255 * np.hypot(right, down) / 8]
    assert np.median(images.reshape(-1, 3), axis=0) == pytest.approx(expected, abs=3)
