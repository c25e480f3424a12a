"""Group a video's shots into scenes. A long video is read in windows, so that memory does not grow."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from lstm_ls.config.project import Scenes
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.clips import ask_of_clips, probe_clips
from lstm_ls.video.requests import Mark, Probe, Span

WINDOW = 120  # seconds
LEAST_SHARE = 15  # seconds that are worth a decoder of their own, which also reads the margins
MOST_HOURS = 100  # damaged time stamps can claim months
LAST_SHOT = 0.25  # seconds that suffice for a shot that the end of the file cuts off
ALL_BLACK = "it is black throughout, so there is nothing to describe"

Times = tuple[float, float]


def find_scenes(path: Path, settings: Scenes, *, workers: int, timeout: float) -> list[Times] | Failure:
    """Return the scenes of one file, without using any cache."""
    (duration,) = map(duration_of, probe_clips([Span(path)], workers=1, timeout=timeout))
    if isinstance(duration, Failure):
        return duration
    spans, marks = [Span(path, *window) for window in shares(duration, workers)], []
    detector = settings.detector, settings.threshold
    for found in ask_of_clips("marks", spans, *detector, workers=workers, timeout=timeout):
        if isinstance(found, Failure):
            return found
        marks += found
    return scenes_of(marks, duration, settings) or Failure(ALL_BLACK)


def duration_of(probe: Probe | Failure) -> float | Failure:
    if isinstance(probe, Failure):
        return probe
    if probe.duration > 3600 * MOST_HOURS:
        return Failure(f"it is longer than the limit of {MOST_HOURS} hours")
    return max(round(probe.duration, 3), 0.001)


def windows(start: float, end: float, length: float = WINDOW) -> list[Times]:
    count = max(1, math.ceil((end - start) / length))
    return list(pairwise([*(start + number * length for number in range(count)), end]))


def shares(duration: float, workers: int) -> list[Times]:
    """Divide a video into windows of one length, as many for each worker, so that none is idle."""
    count = min(workers * math.ceil(duration / WINDOW / workers), duration // LEAST_SHARE)
    return windows(0, duration, math.ceil(duration / max(1, count)))


def scenes_of(marks: Sequence[Mark], duration: float, settings: Scenes) -> list[Times]:
    """Return the scenes that the shots make, in order, with gaps where the picture is black."""
    times = [min(max(0.0, round(time, 3)), duration) for time, _ in marks]
    shots = zip(pairwise([*times, duration]), marks, strict=True)
    takes: list[Times] = []
    for start, end in (shot for shot, (_, is_black) in shots if not is_black and shot[0] < shot[1]):
        least = min(settings.shortest, LAST_SHOT) if end == duration else settings.shortest
        follows = takes and takes[-1][1] == start
        if follows and (end - start < least or takes[-1][1] - takes[-1][0] < settings.shortest):
            start = takes.pop()[0]
        takes.append((start, end))
    # What is still short stands alone in black, as lightning does.
    kept = [(start, end) for start, end in takes if end - start >= min(settings.shortest, LAST_SHOT)]
    return [part for take in kept or takes for part in _divided(take, settings.longest)]


def around(scenes: Sequence[Times], fixed: Sequence[Times], shortest: float) -> list[Times]:
    """Return the `fixed` scenes unchanged, and the parts of `scenes` that they do not cover.

    Of two fixed scenes that overlap, the later in the list stays.
    """
    found = set[Times]()
    for start, end in reversed(fixed):
        if not any(first < end and last > start for first, last in found):
            found.add((start, end))
    fixed = sorted(found)
    for scene in scenes:
        start, end = scene
        pieces = []
        for first, last in (one for one in fixed if one[0] < end and one[1] > scene[0]):
            pieces.append((start, first))
            start = max(start, last)
        found |= {one for one in (*pieces, (start, end)) if one == scene or one[1] - one[0] > shortest}
    return sorted(found)


def _divided(take: Times, longest: float | None) -> Iterator[Times]:
    start, end = take
    count = math.ceil(round((end - start) / longest, 6)) if longest else 1
    return pairwise([*(round(start + (end - start) * part / count, 3) for part in range(count)), end])
