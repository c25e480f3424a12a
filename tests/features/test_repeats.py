from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from lstm_ls.features.repeats import Repeats, look_alike, to_store
from lstm_ls.features.store import Entry
from videofiles import sample, write_video


def slide(text):
    picture = Image.new("RGB", (512, 512), "white")
    ImageDraw.Draw(picture).text((40, 200), text, "black", font_size=24)
    return np.asarray(picture)


def test_a_slide_repeats_through_compression_until_a_letter_changes(tmp_path):
    frames = [slide("Take the 8:15 train")] * 4 + [slide("Take the 9:15 train")] * 2
    film = write_video(tmp_path / "talk.mp4", frames, options={"crf": "18", "g": "3"})
    first, again, changed = sample(film, 3, size=(512, 512)).pixels
    assert look_alike(first, again)
    assert not look_alike(again, changed)


@pytest.mark.parametrize(
    ("precision", "computed"),
    [("int8", [0, 0, 0, 0, 3, 3]), ("fast", [0, 0, 0, 0, 3, 3]), ("float32", [0, 0, 1, 2, 3, 4])],
)
def test_a_slow_fade_adds_up(precision, computed):
    def extractor(pixels):
        return pixels.max()

    extractor.description = SimpleNamespace(precision=precision)
    extract = Repeats(extractor)
    assert [extract(np.full((1, 1, 16, 16, 3), level, np.uint8)) for level in (0, 0, 1, 2, 3, 4)] == computed


def test_a_store_gets_each_clips_own_features_and_equal_frames_are_computed_once():
    computed = []

    def extractor(pixels):
        computed.append(pixels.max())
        return pixels.max(keepdims=True)

    levels = [0, 0, 1, 1, 0]
    clips = [Entry(str(n), np.full((1, 8, 8, 3), level, np.uint8), f"w{n}") for n, level in enumerate(levels)]
    found = [(one.key, one.rows.item(), one.warning) for one in to_store(extractor, clips)]
    assert found == [(str(n), level, f"w{n}") for n, level in enumerate(levels)]
    assert computed == [0, 1, 0]
