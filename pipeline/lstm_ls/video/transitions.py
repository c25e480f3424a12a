"""Find dissolves and fades, and other gradual transitions between calm shots.

In all of them each pixel goes straight from one view to another, and then the picture settles. Windows of
several lengths are scored for that, and the progress through the best ones gives their first and last frames.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from heapq import heapify, heappop, heappush
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from lstm_ls.video.similarity import colour_distance, displacement, similarity
from lstm_ls.video.thumbnails import Thumbnails

LENGTHS, PARTS = (0.2, 0.4, 0.7, 1.1, 1.6, 2.2), 6  # a window's seconds, and the parts that it is sampled in
SETTLING = 0.4  # seconds on either side of a window
LEAST_CHANGE, MOST_DETOUR, MOST_SIMILARITY = 0.45, 2.1, 0.5  # of a window that is worth scoring
MOST_STEP = 0.6  # share of its change that one frame may make; half as much if that is a cut
SLOWEST = 0.2  # share of its mean pace, below which a transition has ended


class Evidence(NamedTuple):
    """What is measured of a window."""

    detour: float  # the sum of its parts' differences, over that between its ends
    similarity: float  # of its ends
    unrest: float  # the difference that the time just before or after it makes, over its own
    colours: float  # the Bhattacharyya distance between its ends' histograms
    motion: float  # the median displacement in a part, in pixels


# A logistic regression, fitted to MSVD's training clips and to transitions that were made from them.
WEIGHTS = Evidence(detour=-1.1, similarity=-30.3, unrest=-6.8, colours=10.4, motion=-1.9)
LEAST_SCORE = -10.5


def find_transitions(
    thumbnails: Thumbnails, cuts: Sequence[int], strictness: float
) -> Iterator[tuple[int, int]]:
    """Yield each transition's first frame, and the frame after its last."""
    # Best first. A window's score can only fall as more is measured, so most never need the slow measures.
    queue = [
        _queued(first, last, _quick_evidence(thumbnails, first, last), 0)
        for first, last in set(_windows(thumbnails, cuts, strictness))
    ]
    heapify(queue)
    taken = np.zeros(len(thumbnails.times), bool)
    while queue and -queue[0][0] >= LEAST_SCORE:
        _, first, last, evidence, stage = heappop(queue)
        if taken[first : last + 1].any():
            continue
        if stage == 0:
            evidence = evidence._replace(similarity=similarity(thumbnails.grey(first), thumbnails.grey(last)))
        elif stage == 1:
            moves = pairwise(map(thumbnails.grey, _samples(thumbnails, first, last)))
            evidence = evidence._replace(motion=min(6, median(displacement(*pair) for pair in moves)))
        else:
            start, end = _blended(thumbnails, first, last)
            taken[start:end] = True
            yield start, end
            continue
        if evidence.similarity <= MOST_SIMILARITY:
            heappush(queue, _queued(first, last, evidence, stage + 1))


def _queued(first: int, last: int, evidence: Evidence, stage: int) -> tuple[float, int, int, Evidence, int]:
    return -float(np.dot(WEIGHTS, evidence)), first, last, evidence, stage


def _windows(thumbnails: Thumbnails, cuts: Sequence[int], strictness: float) -> Iterator[tuple[int, int]]:
    """Yield the first and last frame of each window in which the picture changes much, and steadily."""
    times, steps = thumbnails.times, thumbnails.steps.copy()
    steps[list(cuts)] *= 2
    for part in (length / PARTS for length in LENGTHS):
        # Multiples of a part, so that they do not depend on where the span starts.
        moments = np.arange(np.ceil(times[0] / part), times[-1] / part + 1) * part
        frames = (times.searchsorted(moments + 0.001, "right") - 1).tolist()
        if len(frames) <= PARTS:
            continue
        ends = list(zip(frames, frames[PARTS:], strict=False))
        changes = np.array([thumbnails.difference(*pair) for pair in ends])
        paths = np.convolve([thumbnails.difference(*pair) for pair in pairwise(frames)], [1] * PARTS, "valid")
        for index in np.flatnonzero(paths < MOST_DETOUR * changes):
            (first, last), change = ends[index], changes[index]
            is_large = change > LEAST_CHANGE * strictness * thumbnails.contrast(first, last)
            if is_large and steps[first + 1 : last + 1].max() < MOST_STEP * change:
                yield first, last


def _samples(thumbnails: Thumbnails, first: int, last: int) -> list[int]:
    times = thumbnails.times
    return [thumbnails.at(time) for time in np.linspace(times[first], times[last], PARTS + 1)]


def _quick_evidence(thumbnails: Thumbnails, first: int, last: int) -> Evidence:
    """Measure a window, with the best likely values for its similarity and motion."""
    times, change = thumbnails.times, thumbnails.difference(first, last)
    path = sum(thumbnails.difference(*pair) for pair in pairwise(_samples(thumbnails, first, last)))
    before, after = thumbnails.at(times[first] - SETTLING), thumbnails.at(times[last] + SETTLING)
    return Evidence(
        detour=path / change,
        similarity=0.25,
        unrest=min(1, max(thumbnails.difference(before, first), thumbnails.difference(last, after)) / change),
        colours=colour_distance(thumbnails.pictures[first], thumbnails.pictures[last]),
        motion=0,
    )


def _blended(thumbnails: Thumbnails, first: int, last: int) -> tuple[int, int]:
    """Return the frames in and around a window that make progress from its first view to its last."""
    old = thumbnails.pictures[first].astype(np.float32)
    way = thumbnails.pictures[last] - old
    telling = np.abs(way) >= np.abs(way).mean() / 2
    old, way = old[telling], way[telling]

    @cache
    def progress(frame: int) -> float:
        return float(((thumbnails.pictures[frame][telling] - old) / way).mean())

    frames = np.arange(first, last + 1)
    shares = np.array([progress(frame) for frame in range(first, last + 1)])

    def fit(start: int, end: int) -> float:
        ramp = ((frames - start) / (end - start)).clip(0, 1)
        return float(ramp @ (shares - shares.mean()) / ramp.std())

    start, end = first, last
    for _ in range(3):  # the ramp that fits best, an end at a time
        start = max(range(first, end - 1), key=lambda one: fit(one, end), default=start)
        end = max(range(start + 2, last + 1), key=lambda one: fit(start, one), default=end)
    # A transition may be longer than its window, and slower at its ends.
    pace, near = SLOWEST / (end - start), thumbnails.near((start + end) // 2, LENGTHS[-1])
    while start - 2 >= near.start and progress(start) - progress(start - 2) > 2 * pace:
        start -= 1
    while end + 2 < near.stop and progress(end + 2) - progress(end) > 2 * pace:
        end += 1
    return start, end + 1
