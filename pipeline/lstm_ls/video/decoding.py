"""Probing and decoding one span, in this process. Callers use `clips`, which guards against bad files."""

from array import array
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from itertools import islice
from math import inf

import numpy as np
from av.video.reformatter import VideoReformatter

from lstm_ls.video import reader
from lstm_ls.video.container import Undecodable
from lstm_ls.video.outcomes import Frames, Probe
from lstm_ls.video.pixels import to_pixels
from lstm_ls.video.reader import Video
from lstm_ls.video.requests import Geometry, Sampling, Span
from lstm_ls.video.sampling import choose, keyframes_before
from lstm_ls.video.skipping import by_skipping, skipping_pays
from lstm_ls.video.streams import Damage, Timed

# A longer span is sampled by seeking; a whole file of up to this many frames, by skipping.
LONG = 2000


def probe(span: Span) -> Probe:
    start, end = _bounds(span)
    with reader.described(span.path) as video:
        if start > 0:
            with closing(reader.frames(video, start, end, Damage())) as frames:
                if next(frames, None) is None:
                    raise _nothing_in(video, start)
        return Probe(_end_of_video(video, end) - start)


def decode(span: Span, sampling: Sampling, geometry: Geometry) -> Frames:
    start, end = _bounds(span)
    with reader.described(span.path, most_held=LONG if start == 0 else 0) as video:
        return _sampled(video, start, end, sampling, geometry)


def _sampled(video: Video, start: float, end: float, sampling: Sampling, geometry: Geometry) -> Frames:
    # Headers miscount frames, and packets nearly never do. They give a forecast without any decoding.
    damage = Damage()
    first, durations, keyframes = _timeline(reader.stamps(video, start, end, damage))
    if not len(durations):
        raise _nothing_in(video, start)
    chosen = _choose(video, durations, sampling)
    if _seeking_pays(len(durations), chosen, keyframes) and reader.can_skip(video):
        times = first + np.cumsum(durations) - durations
        pixels = _by_seeking(video, times[chosen[:, 0]], end, sampling.length, geometry, damage)
        if pixels is not None:
            return Frames(pixels, _warning(damage))

    is_sound_file = (start, end) == (0, inf) and damage == Damage() and reader.can_skip(video)
    if is_sound_file and len(durations) <= LONG and skipping_pays(video, len(durations), chosen, keyframes):
        pixels = by_skipping(video, len(durations), chosen, geometry)
        if pixels is not None:
            return Frames(pixels)

    damage = Damage()
    pixels, durations = _in_one_pass(video, start, end, chosen, geometry, damage)
    if not len(durations):
        raise _nothing_in(video, start)
    correct = _choose(video, durations, sampling)
    if not np.array_equal(correct, chosen):
        pixels, again = _in_one_pass(video, start, end, correct, geometry, Damage())
        if len(again) != len(durations):
            raise Undecodable("it changed while it was being read")
    return Frames(pixels, _warning(damage))


def _in_one_pass(
    video: Video, start: float, end: float, chosen: np.ndarray, geometry: Geometry, damage: Damage
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen frames' pixels, and the duration of every frame that decoded."""
    pixels = np.zeros((*chosen.shape, *geometry.crop, 3), np.uint8)
    wanted = set(chosen.ravel().tolist())
    reformatter = VideoReformatter()
    durations = array("d")
    for number, frame in enumerate(reader.frames(video, start, end, damage)):
        durations.append(frame.duration)
        if number in wanted:
            pixels[chosen == number] = to_pixels(frame.content, video.turn, geometry, reformatter)
    return pixels, np.asarray(durations)


def _by_seeking(
    video: Video, times: np.ndarray, end: float, length: int, geometry: Geometry, damage: Damage
) -> np.ndarray | None:
    """The `length` frames from each of `times`, or None if the packets' forecast does not hold."""
    pixels = np.zeros((len(times), length, *geometry.crop, 3), np.uint8)
    reformatter = VideoReformatter()
    for item, time in enumerate(times.tolist()):
        found = Damage()
        with closing(reader.frames(video, max(time, 0), end, found)) as frames:
            run = [
                (frame.time, to_pixels(frame.content, video.turn, geometry, reformatter))
                for frame in islice(frames, length)
            ]
        if len(run) < length or abs(run[0][0] - time) > 2 * video.interval:
            return None
        pixels[item] = [image for _, image in run]
        damage.errors += found.errors
    return pixels


def _choose(video: Video, durations: np.ndarray, sampling: Sampling) -> np.ndarray:
    return choose(len(durations), sampling, None if video.decoding_times else durations)


def _timeline(stamps: Iterable[Timed[bool]]) -> tuple[float, np.ndarray, np.ndarray]:
    """The first frame's time, each frame's duration, and the numbers of the frames to decode from."""
    first, durations, keyframes = 0.0, array("d"), array("q")
    for number, stamp in enumerate(stamps):
        if number == 0:
            first = stamp.time
        if number == 0 or stamp.content:
            keyframes.append(number)
        durations.append(stamp.duration)
    return first, np.asarray(durations), np.asarray(keyframes)


def _seeking_pays(n: int, chosen: np.ndarray, keyframes: np.ndarray) -> bool:
    starts = keyframes_before(chosen[:, 0], keyframes)
    return n > LONG and 2 * int((chosen[:, -1] + 1 - starts).sum()) < n


def _end_of_video(video: Video, limit: float) -> float:
    """When the last frame ends, or `limit` if that is sooner.

    The header's duration only says where to look: it may be the sound's, or that of the file before it was
    cut short.
    """
    near = min(video.stated_duration or 0, limit)
    margin = 2.0
    while True:
        start = max(0, near - margin) if reader.can_skip(video) else 0
        for last in deque(reader.stamps(video, start, limit, Damage()), maxlen=1):
            return round(last.time + last.duration, 6)
        if start == 0:
            return 0
        margin *= 4


def _bounds(span: Span) -> tuple[float, float]:
    start, end = span.start or 0.0, inf if span.end is None else span.end
    if not 0 <= start < inf:
        raise Undecodable(f"its start, {start:g} s, is not a time in the video")
    if not end > start:
        raise Undecodable(f"its end, {end:g} s, is not after its start, {start:g} s")
    return start, end


def _nothing_in(video: Video, start: float) -> Undecodable:
    end = _end_of_video(video, inf)
    if start >= end - reader.TOLERANCE:
        return Undecodable(f"its start, {start:g} s, is past the end of the video, {end:.2f} s")
    return Undecodable(f"none of its frames decodes from {start:g} s on")


def _warning(damage: Damage) -> str | None:
    if damage.missing_seconds:
        return f"it is cut short by {damage.missing_seconds:.1f} s, and is used as far as it decodes"
    if damage.errors:
        return "it is damaged or cut short, and is used as far as it decodes"
    return None
