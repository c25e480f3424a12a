"""Find hard cuts: sudden changes after which the picture shows another view.

PySceneDetect proposes cuts by their change of colour. Grey, dim and flat footage has too little of that, so
changes that are large for the picture's contrast are proposed too. Block matching then decides on both kinds.
"""

from collections.abc import Iterator, Set

import numpy as np

from lstm_ls.video.similarity import SAME_COLOURS, colour_distance, similarity
from lstm_ls.video.slides import is_new_page
from lstm_ls.video.thumbnails import LEAST_CONTRAST, Thumbnails

LEAST_CHANGE, LEAST_RATIO = 0.2, 3.0  # of a proposal: to the contrast, and to the steps beside it
BLENDED, ON_THE_WAY = 0.3, 0.8  # see `_extent`
# Across a cut, the similarity is below a limit. That rises with the ratio of its step to others nearby, and
# so is low where a take jerks all along, as one with repeated frames does.
NEARBY, RATIOS = 1.1, (1.0, 3.0)
LIMITS, LIMITS_IN_SAME_COLOURS = (0.42, 0.68), (0.2, 0.68)
STILL = 1.5  # seconds for which a slide is shown at least
STILL_STEP, SLIDE_RATIO = 0.5, 4.0  # its usual step at most, and how many of its largest make a new slide


def find_cuts(thumbnails: Thumbnails, detected: Set[int], strictness: float) -> Iterator[tuple[int, int]]:
    """Yield, for each cut, the frame after the old shot's last and the new shot's first frame.

    They differ if a frame holds both shots, as an interlaced one can. `detected` has PySceneDetect's cuts,
    and `strictness` is the ratio of its threshold to its default.
    """
    steps = thumbnails.steps
    for frame in np.flatnonzero(steps).tolist():
        if frame not in detected and steps[frame] < steps[_beside(thumbnails, frame, frame, 1)].max(
            initial=0
        ):
            continue
        first, last = _extent(thumbnails, frame)
        is_proposed = frame in detected or _is_sudden(thumbnails, first, last, strictness)
        is_cut = is_proposed and _shows_another_view(thumbnails, first, last, strictness)
        if is_cut or _is_new_slide(thumbnails, first, last, strictness):
            yield first, last


def _extent(thumbnails: Thumbnails, frame: int) -> tuple[int, int]:
    """Return a change's first and last step: two, if the frame between is part of the way to the next."""
    steps = thumbnails.steps
    other = max(_beside(thumbnails, frame, frame, 1), key=lambda one: steps[one], default=frame)
    first, last = sorted((frame, other))
    if first == 0 or steps[other] <= BLENDED * steps[frame]:
        return frame, frame
    is_between = thumbnails.difference(first - 1, last) > ON_THE_WAY * (steps[first] + steps[last])
    return (first, last) if is_between else (frame, frame)


def _beside(thumbnails: Thumbnails, first: int, last: int, count: int) -> list[int]:
    """Return up to `count` frames on either side of a change, but none beyond a picture that is held."""
    times = thumbnails.times
    frames = (*range(max(0, first - count), first), *range(last + 1, min(len(times), last + 1 + count)))
    return [one for one in frames if abs(times[one] - times[first]) < STILL]


def _others(thumbnails: Thumbnails, first: int, last: int, seconds: float) -> np.ndarray:
    """Return the other steps within so many seconds of a change."""
    near, steps = thumbnails.near(first, seconds), thumbnails.steps
    return np.concatenate([steps[near.start : first], steps[last + 1 : near.stop]])


def _is_sudden(thumbnails: Thumbnails, first: int, last: int, strictness: float) -> bool:
    change = thumbnails.difference(first - 1, last) / strictness
    if change < LEAST_CHANGE * LEAST_CONTRAST:
        return False
    usual = thumbnails.steps[_beside(thumbnails, first, last, 2)].sum() / 4
    return change >= LEAST_RATIO * usual and change >= LEAST_CHANGE * thumbnails.contrast(first - 1, last)


def _shows_another_view(thumbnails: Thumbnails, first: int, last: int, strictness: float) -> bool:
    # The second largest, since the largest may be the next cut.
    usual = sorted([0, 0, *_others(thumbnails, first, last, NEARBY)])[-2]
    colours = colour_distance(thumbnails.pictures[first - 1], thumbnails.pictures[last])
    limits = LIMITS_IN_SAME_COLOURS if colours < SAME_COLOURS else LIMITS
    limit = np.interp(thumbnails.difference(first - 1, last) / max(usual, 0.01), RATIOS, limits)
    limit = 1 - (1 - limit) * min(1, strictness)
    return bool(similarity(thumbnails.grey(first - 1), thumbnails.grey(last)) < limit)


def _is_new_slide(thumbnails: Thumbnails, first: int, last: int, strictness: float) -> bool:
    """Return whether one still picture replaces another."""
    others = _others(thumbnails, first, last, STILL)
    if thumbnails.difference(first - 1, last) < SLIDE_RATIO * others.max(initial=0):
        return False
    if len(others) and np.median(others) > STILL_STEP:
        return False
    return is_new_page(thumbnails.grey(first - 1), thumbnails.grey(last), strictness)
