"""Probing and decoding one span, in this process. Callers use `clips`, which guards against bad files.

The packets predict which frames to keep, and a wrong prediction costs a second pass. A late start is reached
by seeking, except in GIFs and streams with no container. A whole file of up to `LONG` frames is decoded only
from each sample's keyframe, if that saves `LEAST_SAVING` pixels and meets no damage. A longer clip seeks to
each sample, if that halves the work. Both shortcuts count packets as frames, and miss damage between samples.
"""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from math import inf

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from lstm_ls.video import reader, streams
from lstm_ls.video.container import Undecodable, Unreadable
from lstm_ls.video.pixels import fitted, to_pixels
from lstm_ls.video.reader import Video
from lstm_ls.video.requests import PAST_THE_END, Fit, Frames, Geometry, Probe, Sampling, Span
from lstm_ls.video.sampling import choose
from lstm_ls.video.streams import Damage, Timed

# A longer span is sampled by seeking; a whole file of up to this many frames, by skipping.
LONG = 2000
# Decoding so many pixels takes about 10 ms. For less, it is better to look for damage everywhere.
LEAST_SAVING = 5_000_000

Group = list[Timed[av.Packet]]  # a keyframe's packet, and those before the next


def probe(span: Span) -> Probe:
    start, end = _bounds(span)
    with reader.described(span.path) as video:
        _require_picture(video, end)
        if start > 0:
            with closing(reader.frames(video, start, end, Damage())) as frames:
                if next(frames, None) is None:
                    raise _nothing_in(video, start)
        corrections = video.corrections + ("clock",) * bool(reader.timeline(video).joins)
        return Probe(_end_of_video(video, end) - start, video.first, corrections)


def decode(span: Span, sampling: Sampling, geometry: Geometry | Fit) -> Frames:
    start, end = _bounds(span)
    with reader.described(span.path, most_held=LONG if start == 0 else 0) as video:
        _require_picture(video, end)
        if isinstance(geometry, Fit):
            with closing(reader.frames(video, 0, inf, Damage())) as frames:
                geometry = fitted(next(frames).content, video.turn, geometry.longest)
        return _sampled(video, start, end, sampling, geometry)


def _sampled(video: Video, start: float, end: float, sampling: Sampling, geometry: Geometry) -> Frames:
    # Headers miscount frames, and packets nearly never do. They give a forecast without any decoding.
    damage = Damage()
    first, durations, keyframes = _timeline(reader.stamps(video, start, end, damage))
    if not len(durations):
        raise _nothing_in(video, start)
    chosen = _choose(video, durations, sampling)
    if _seeking_pays(len(durations), chosen, keyframes) and video.can_skip:
        times = first + np.cumsum(durations) - durations
        pixels = _by_seeking(video, times[chosen[:, 0]], end, sampling.length, geometry, damage)
        if pixels is not None:
            return Frames(pixels, _warning(damage), _times(durations, chosen))

    is_sound_file = (start, end) == (0, inf) and damage == Damage() and video.can_skip
    if is_sound_file and _skipping_pays(video, len(durations), chosen, keyframes):
        pixels = _by_skipping(video, len(durations), chosen, geometry)
        if pixels is not None:
            return Frames(pixels, None, _times(durations, chosen))

    damage = Damage()
    pixels, durations = _in_one_pass(video, start, end, chosen, geometry, damage)
    if not len(durations):
        raise _nothing_in(video, start)
    correct = _choose(video, durations, sampling)
    if not np.array_equal(correct, chosen):
        pixels, again = _in_one_pass(video, start, end, correct, geometry, Damage())
        if len(again) != len(durations):
            raise Unreadable("it changed while it was being read")
    return Frames(pixels, _warning(damage), _times(durations, correct))


def _times(durations: np.ndarray, chosen: np.ndarray) -> tuple[float, ...]:
    """Return when each chosen frame, or run of frames, starts."""
    return tuple((np.cumsum(durations) - durations)[chosen[:, 0]].tolist())


def _in_one_pass(
    video: Video, start: float, end: float, chosen: np.ndarray, geometry: Geometry, damage: Damage
) -> tuple[np.ndarray, np.ndarray]:
    """Decode every frame, and return the chosen frames' pixels and the duration of each frame."""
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
    """Seek to each of `times`, and return `length` frames from there, or None if they are not there."""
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


def _by_skipping(video: Video, n: int, chosen: np.ndarray, geometry: Geometry) -> np.ndarray | None:
    """Return a whole file's chosen frames, and decode only the frames that they depend on.

    None at any sign that the file is not `n` sound packets of one frame each.
    """
    pixels = np.zeros((*chosen.shape, *geometry.crop, 3), np.uint8)
    reformatter, damage, first = VideoReformatter(), Damage(), 0
    with reader.reopened(video, damage, reuse=True) as (container, stream, packets):
        codec = stream.codec_context
        for group in _groups(packets):
            wanted = set(chosen[(first <= chosen) & (chosen < first + len(group))].tolist())
            if wanted:
                # A frame that is shown before a wanted one may be stored after it.
                depth, aspect = codec.reorder_depth, codec.sample_aspect_ratio
                fed = group[: max(wanted) - first + 1 + depth]
                count = 0
                for count, frame in enumerate(streams.decode(container, stream, fed, damage), start=1):
                    if count == 1 and not frame.content.frame.key_frame:
                        return None  # this group leans on the one before
                    if (number := first + count - 1) in wanted:
                        pixels[chosen == number] = to_pixels(frame.content, video.turn, geometry, reformatter)
                is_unchanged = (codec.reorder_depth, codec.sample_aspect_ratio) == (depth, aspect)
                if count != len(fed) or not is_unchanged or damage != Damage():
                    return None
                codec.flush_buffers()
            first += len(group)
    return pixels if first == n and damage == Damage() else None


def _groups(packets: Iterable[Timed[av.Packet]]) -> Iterator[Group]:
    group: Group = []
    for packet in packets:
        if group and packet.content.is_keyframe:
            yield group
            group = []
        group.append(packet)
    yield group


def _choose(video: Video, durations: np.ndarray, sampling: Sampling) -> np.ndarray:
    return choose(len(durations), sampling, None if video.decoding_times else durations)


def _timeline(stamps: Iterable[Timed[bool]]) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the first frame's time, each frame's duration, and the numbers of the keyframes."""
    first, durations, keyframes = 0.0, array("d"), array("q")
    for number, stamp in enumerate(stamps):
        if number == 0:
            first = stamp.time
        if number == 0 or stamp.content:
            keyframes.append(number)
        durations.append(stamp.duration)
    return first, np.asarray(durations), np.asarray(keyframes)


def _seeking_pays(n: int, chosen: np.ndarray, keyframes: np.ndarray) -> bool:
    starts = _keyframes_before(chosen[:, 0], keyframes)
    return n > LONG and 2 * int((chosen[:, -1] + 1 - starts).sum()) < n


def _skipping_pays(video: Video, n: int, chosen: np.ndarray, keyframes: np.ndarray) -> bool:
    wanted = np.unique(chosen)
    starts = _keyframes_before(wanted, keyframes)
    needed = sum(last + 1 - start for start, last in dict(zip(starts, wanted, strict=True)).items())
    return n <= LONG and bool((n - needed) * video.area >= LEAST_SAVING)


def _keyframes_before(frames: np.ndarray, keyframes: np.ndarray) -> np.ndarray:
    """Return the keyframe at which decoding must begin for each frame."""
    return keyframes[np.searchsorted(keyframes, frames, side="right") - 1]


def _end_of_video(video: Video, limit: float) -> float:
    """Return the time at which the last frame ends, or `limit` if that is sooner.

    The header's duration only says where to look: it may be the sound's, or that of the file before it was
    cut short. That of joined recordings means nothing.
    """
    joins, points = reader.timeline(video)
    last_known = max((mark.time - video.origin for mark in (*joins, *points)), default=video.stated_duration)
    near = min(last_known or 0, limit)
    margin = 2.0
    while True:
        start = max(0, near - margin) if video.can_skip else 0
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


def _require_picture(video: Video, end: float) -> None:
    if video.starts_after(end):
        raise Undecodable(f"its end, {end:g} s, is not after the start of the picture, {video.first:.2f} s")


def _nothing_in(video: Video, start: float) -> Undecodable:
    end = _end_of_video(video, inf)
    if start >= end - reader.TOLERANCE:
        return Undecodable(f"its start, {start:g} s, {PAST_THE_END}, {end:.2f} s")
    return Undecodable(f"none of its frames decodes from {start:g} s on")


def _warning(damage: Damage) -> str | None:
    if damage.missing_seconds:
        return f"it is cut short by {damage.missing_seconds:.1f} s, and is used as far as it decodes"
    if damage.errors:
        return "it is damaged or cut short, and is used as far as it decodes"
    return None
