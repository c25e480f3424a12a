"""Find straight wipes, also between shots that move: a cut in each column or row, one after another."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from lstm_ls.video.similarity import similarity
from lstm_ls.video.thumbnails import Thumbnails

LENGTHS, STRIDE = (0.5, 1.0, 1.7, 2.7), 0.15  # a window's seconds, and the share of that by which it advances
JUMP = 2.5  # times a line's median step in the window
LEAST_SHARE = 0.85  # of the lines, which must jump in their turn
OUT_OF_TURN = 0.07  # share of the wipe's length by which a line may be early or late
FEWEST_FRAMES, MOST_SIMILARITY = 4, 0.45


def find_wipes(thumbnails: Thumbnails, strictness: float) -> Iterator[tuple[int, int]]:
    """Yield each wipe's first frame, and the frame after its last. One may be found several times."""
    times = thumbnails.times
    greens = [picture[1::2, 1::2, 1].copy() for picture in thumbnails.pictures]
    steps = np.array([cv2.absdiff(*pair) for pair in pairwise([greens[0], *greens])])
    for axis in (1, 2):
        lines = np.sort(steps, axis).take(steps.shape[axis] // 2, axis)  # each one's median step
        for length in LENGTHS:
            stride = STRIDE * length
            for time in np.arange((times[0] - length / 2) // stride, times[-1] / stride) * stride:
                first, last = thumbnails.at(time), thumbnails.at(time + length)
                if last - first >= FEWEST_FRAMES and (found := _sweep(lines[first : last + 1], strictness)):
                    start, end = max(1, first + found[0]), min(len(times) - 1, first + found[1])
                    if similarity(thumbnails.grey(start - 1), thumbnails.grey(end)) < MOST_SIMILARITY:
                        yield start, end


def _sweep(lines: np.ndarray, strictness: float) -> tuple[int, int] | None:
    """Return the frames in which an edge enters and leaves, if one passes. `lines` is (frames, lines)."""
    ordered, count = np.sort(lines, 0), lines.shape[1]
    places = np.flatnonzero(ordered[-1] > JUMP * strictness * (ordered[len(lines) // 2] + 2.0))
    if len(places) < LEAST_SHARE * count:
        return None
    frames, half = lines.argmax(0)[places], len(places) // 2
    if np.bincount(frames).max() > half:  # a hard cut
        return None
    # A line through them, by medians, since motion makes some jump at other times.
    slope = np.median((frames[half:] - frames[:-half]) / (places[half:] - places[:-half]))
    offsets, length = frames - slope * places, abs(slope) * count
    in_turn = np.abs(offsets - (offset := np.median(offsets))) <= 0.5 + OUT_OF_TURN * length
    if length < FEWEST_FRAMES or in_turn.sum() < LEAST_SHARE * count:
        return None
    start, end = sorted((offset - slope / 2, offset + slope * (count - 0.5)))
    return round(start), round(end)
