"""A clip's views: sets of frames from different moments, each of which a language model reads on its own.

With 3 views of one frame, they lie 1/6, 1/2 and 5/6 of the way through. The middle view has the frames that a
single view would have.
"""

import numpy as np

LEAST_DIFFERENCE = 6  # between two views' pixels, on average, from 0 to 255


def distinct_views(pixels: np.ndarray, views: int) -> np.ndarray:
    """Regroup frames, given in order of time, by view: the middle one first, and no two that are alike."""
    kept: list[np.ndarray] = []
    for number in sorted(range(views), key=lambda number: abs(number - views // 2)):
        view = pixels[number::views]
        if all(np.abs(view.astype(np.int16) - other).mean() >= LEAST_DIFFERENCE for other in kept):
            kept.append(view)
    return np.concatenate(kept)
