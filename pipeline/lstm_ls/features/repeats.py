"""Passing over a part of a video that looks as the one before it does, as slides and idle cameras do."""

from collections.abc import Iterable, Iterator

import numpy as np

from lstm_ls.config.settings import EIGHT_BITS
from lstm_ls.features.extraction import Extractor
from lstm_ls.features.store import Entry

BLOCK = 8  # pixels; its mean hides compression's noise, but not a changed letter
MOST_CHANGE = 2  # of 255, in any block's colour


class Repeats:
    """For one video's parts. Only in 8 bits are frames that are nearly the same taken for the same."""

    def __init__(self, extractor: Extractor) -> None:
        self.extractor = extractor
        self.pixels, self.features = np.zeros(0, np.uint8), np.zeros(0, np.float32)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        same = look_alike if self.extractor.description.precision in EIGHT_BITS else np.array_equal
        # Against the last that was computed, so that a slow change adds up.
        if not same(pixels, self.pixels):
            self.pixels, self.features = pixels, self.extractor(pixels)
        return self.features


def to_store(extractor: Extractor, clips: Iterable[Entry]) -> Iterator[Entry]:
    """From frames to features. Only equal frames repeat, since what is stored may depend on no other clip."""
    pixels = np.zeros(0, np.uint8)
    for clip in clips:
        if not np.array_equal(clip.rows, pixels):
            pixels, features = clip.rows, extractor(clip.rows)
        yield Entry(clip.key, features, clip.warning)


def look_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Of two arrays (..., height, width, 3)."""
    if first.shape != second.shape:
        return False
    sums = first.astype(np.int16) - second
    for axis in (-3, -2):
        sums = np.add.reduceat(sums, np.arange(0, sums.shape[axis], BLOCK), axis, np.int16)
    return bool(np.abs(sums).max() <= MOST_CHANGE * BLOCK**2)
