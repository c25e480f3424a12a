"""Find flashes, strobes and dropouts: jumps after which the picture soon returns."""

from collections.abc import Iterator

import numpy as np

from lstm_ls.video.similarity import SAME_COLOURS, colour_distance, similarity
from lstm_ls.video.thumbnails import Thumbnails

LONGEST = 0.55  # seconds from its first frame to the first one after it, which is 0.5 at most frame rates
LEAST_JUMP = 15  # of 255: the difference that its first frame makes, unless that is blank
RETURNED = 0.4  # afterwards, the difference from before it is below this share of its greatest
SAME_VIEW = 0.55  # and the similarity is above this, or else the colours are the same


def find_flashes(thumbnails: Thumbnails, blank: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield each flash's first frame, and the frame after its last. `blank` says which frames are."""
    jumps, resumed = (thumbnails.steps[1:] >= LEAST_JUMP) | blank[1:], 0
    for frame in (np.flatnonzero(jumps & ~blank[:-1]) + 1).tolist():
        if frame > resumed and (end := _end_of_flash(thumbnails, blank, frame)):
            yield frame, (resumed := end)


def _end_of_flash(thumbnails: Thumbnails, blank: np.ndarray, first: int) -> int | None:
    """Return the frame at which the picture soon returns to what it was before `first`, or None."""
    greatest = 0.0
    for frame in range(first, thumbnails.near(first, LONGEST).stop):
        difference = thumbnails.difference(first - 1, frame)
        greatest = max(greatest, difference)
        if blank[frame] or not (difference < RETURNED * greatest or blank[frame - 1]):
            continue
        if colour_distance(thumbnails.pictures[first - 1], thumbnails.pictures[frame]) < SAME_COLOURS:
            return frame
        if similarity(thumbnails.grey(first - 1), thumbnails.grey(frame)) > SAME_VIEW:
            return frame
    return None
