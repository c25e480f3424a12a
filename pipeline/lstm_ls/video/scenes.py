"""Group a video's shots into scenes. A long video is read in windows, so that memory does not grow."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from pathlib import Path

from lstm_ls.config.project import Scenes
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.clips import ask_of_clips, probe_clips
from lstm_ls.video.requests import Boundary, Probe, Span

WINDOW = 120  # seconds
LEAST_SHARE = 15  # seconds that are worth a decoder of their own, which also reads the margins
MOST_HOURS = 100  # damaged time stamps can claim months
LAST_SHOT = 0.25  # seconds that suffice for a shot that the end of the file cuts off
HIDDEN = 0.35  # seconds that are credited to a shot which ends in a transition
SEAM = 0.1  # seconds; so short a boundary is a cut with a blended frame, and keeps no shots apart
ROUNDING = 0.0025  # seconds by which two roundings of one time may differ
SPOKEN = 0.25  # seconds from either end of a blank stretch, within which a word belongs to the shot there
AROUND_WORD = 2.0  # seconds of a blank stretch that are kept on either side of a word
ALL_BLACK = "it is black throughout, so there is nothing to describe"

Times = tuple[float, float]


def find_scenes(path: Path, settings: Scenes, *, workers: int, timeout: float) -> list[Times] | Failure:
    """Return the scenes of one file, without using any cache."""
    (duration,) = map(duration_of, probe_clips([Span(path)], workers=1, timeout=timeout))
    if isinstance(duration, Failure):
        return duration
    spans, boundaries = [Span(path, *window) for window in shares(duration, workers)], []
    detector = settings.detector, settings.threshold
    for found in ask_of_clips("boundaries", spans, *detector, workers=workers, timeout=timeout):
        if isinstance(found, Failure):
            return found
        boundaries += found
    return scenes_of(shots_of(boundaries, duration), duration, settings) or Failure(ALL_BLACK)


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


def shots_of(boundaries: Sequence[Boundary], duration: float, words: Sequence[float] = ()) -> list[Times]:
    """Return a video's shots, in order. `words` are the times at which something is said, in order.

    The part of a blank stretch in which words are said is a shot too. A video that shows nothing else keeps
    its plain colours, and failing those its transitions.
    """
    uncoloured = [one for one in boundaries if one.blank != "coloured"]
    for gaps in (boundaries, uncoloured, [one for one in uncoloured if one.blank]):
        shots = _outside(_joined(gaps, duration), duration)
        if any(end - start >= LAST_SHOT for start, end in shots):
            break
    for start, end in _joined((one for one in gaps if one.blank), duration):
        first, last = start and start + SPOKEN, end if end == duration else end - SPOKEN
        said = words[bisect_left(words, first) : bisect_right(words, last)]
        parts = (Boundary(max(start, time - AROUND_WORD), min(end, time + AROUND_WORD)) for time in said)
        shots += _joined(parts, duration)
    return sorted(shots)


def scenes_of(shots: Sequence[Times], duration: float, settings: Scenes) -> list[Times]:
    """Return the scenes that the shots make, in order, with gaps for blank pictures and transitions."""
    takes: list[Times] = []
    for (start, end), (following, _) in pairwise([*_grouped(shots, settings.shortest), (duration, duration)]):
        least = settings.shortest - HIDDEN * (following - end >= SEAM)
        least = min(least, LAST_SHOT) if end == duration else least
        follows = takes and start - takes[-1][1] < SEAM
        if follows and (end - start < least or takes[-1][1] - takes[-1][0] < settings.shortest):
            start = takes.pop()[0]
        takes.append((start, end))
    # What is still short stands alone between gaps, as lightning does in black.
    kept = [(start, end) for start, end in takes if end - start >= min(settings.shortest, LAST_SHOT)]
    return [part for take in kept or takes for part in _divided(take, settings.longest)]


def shots_within(shots: Sequence[Times], scene: Times) -> list[Times]:
    """Return the parts of the shots that lie in a scene."""
    start, end = scene
    own = shots[bisect_right(shots, start, key=itemgetter(1)) : bisect_left(shots, end, key=itemgetter(0))]
    return [(max(start, first), min(end, last)) for first, last in own]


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


def _joined(boundaries: Iterable[Boundary], duration: float) -> list[Times]:
    """Return the boundaries' times, rounded and in order, with those that touch or overlap as one."""
    found: list[Times] = []
    for times in sorted(one[:2] for one in boundaries):
        start, end = (min(max(0.0, round(time, 3)), duration) for time in times)
        if found and start - found[-1][1] < ROUNDING:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


def _outside(gaps: Sequence[Times], duration: float) -> list[Times]:
    edges = [0.0, *(time for gap in gaps for time in gap), duration]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


def _grouped(shots: Sequence[Times], shortest: float) -> list[Times]:
    """Join short shots to each other, so that a montage does not become part of the long shot before it."""
    groups: list[Times] = []
    for start, end in shots:
        if (
            groups
            and start - groups[-1][1] < SEAM
            and max(end - start, groups[-1][1] - groups[-1][0]) < shortest
        ):
            start = groups.pop()[0]
        groups.append((start, end))
    return groups


def _divided(take: Times, longest: float | None) -> Iterator[Times]:
    start, end = take
    count = math.ceil(round((end - start) / longest, 6)) if longest else 1
    return pairwise([*(round(start + (end - start) * part / count, 3) for part in range(count)), end])
