"""Choose which of a span's frames are sampled."""

import numpy as np

from lstm_ls.video.requests import Sampling

# Rounded time stamps make a constant rate's frames differ by less than this factor; a dropped frame by more.
UNEVEN = 1.6


def choose(n: int, sampling: Sampling, durations: np.ndarray | None = None) -> np.ndarray:
    """Return the sampled frame numbers, of shape (items, length), out of `n` frames.

    Item i is centred (i + 0.5) / items of the way through: in time if `durations` show a variable frame
    rate, and else in frames. A run is moved where it would overhang, and in a short clip the last frame
    fills it up.
    """
    length = sampling.length
    items = sampling.count if length == 1 else min(sampling.count, -(-n // length))
    odd = 2 * np.arange(items) + 1
    if durations is not None and _is_variable(durations):
        ends = np.cumsum(durations)
        # The small step settles a time that falls on a frame's edge the same way for every rounding.
        centres = np.searchsorted(ends, odd * ends[-1] / (2 * items) + 1e-6, side="right")
    else:
        centres = odd * n // (2 * items)
    firsts = np.clip(centres - length // 2, 0, max(0, n - length))
    return np.minimum(firsts[:, None] + np.arange(length), n - 1)


def _is_variable(durations: np.ndarray) -> bool:
    # The span's end may cut the last frame short. Any other frame that has no time left has a bad stamp.
    if len(durations) < 2 or durations[:-1].min() <= 0:
        return False
    return bool(durations.max() > UNEVEN * durations[:-1].min())
