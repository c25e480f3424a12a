"""The constant frame rate that suits a span, and a file's timing for an editor's timeline."""

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from itertools import islice
from math import inf

import numpy as np

from lstm_ls.video import reader
from lstm_ls.video.container import open_video
from lstm_ls.video.decoding import probe
from lstm_ls.video.requests import Span, Timing
from lstm_ls.video.sampling import UNEVEN
from lstm_ls.video.streams import Damage, T, Timed

FASTEST = 250  # frames a second; frames that follow sooner come from a burst of bad time stamps
IDLE, IDLE_RATE = 1.0, Fraction(25)  # a picture that changes only after so many seconds gets this rate
QUICK_SHARE = 0.1  # the rate is that of the quickest frames, if they are this share of all
NTSC = [Fraction(1000 * rate, 1001) for rate in (24, 30, 60, 120)]
NEAR = 0.02  # a measured rate within this share of a usual one is taken for that
MOST_DECODED = 300  # frames; more could take a long recording past its time limit


def own_rate(video: reader.Video, start: float, end: float) -> Fraction:
    """Return the rate at which [start, end) moves. A header gives only the whole file's mean."""
    stated = Fraction(1 / video.interval).limit_denominator(1001)
    if (of_packets := _rate(reader.stamps(video, start, end, Damage()), stated)) == stated:
        return stated
    # Packets are quick to read, but one may hold only a field. The first frames show whether they do.
    with closing(reader.frames(video, start, end, Damage())) as frames:
        of_frames = _rate(islice(frames, MOST_DECODED), stated)
    expected = _rate(islice(reader.stamps(video, start, end, Damage()), MOST_DECODED), stated)
    return of_packets if of_frames == expected else of_frames


def timing(span: Span) -> Timing:
    """Return the frame rate, frame count and start timecode of the span's whole file."""
    duration = probe(Span(span.path)).duration
    with reader.described(span.path) as video:
        rate = _usual(own_rate(video, 0, inf))
    with open_video(span.path) as (container, picture):
        tags = [picture.metadata, container.metadata, *(one.metadata for one in container.streams)]
        has_sound = bool(container.streams.audio)
    timecodes = (value for one in tags for name, value in one.items() if name.lower() == "timecode")
    frames = max(1, round((duration - video.first) * rate))
    return Timing(rate, frames, next(timecodes, None), video.first, has_sound)


def _rate(frames: Iterable[Timed[T]], stated: Fraction) -> Fraction:
    durations = np.fromiter((frame.duration for frame in frames), float)
    if len(durations) < 3:
        return stated if durations.sum() <= 3 / stated else IDLE_RATE
    durations = durations[1:-1]  # the span's ends may cut these two short
    usable = durations[durations >= 1 / max(FASTEST, 2 * float(stated))]
    if not len(usable):
        return stated
    quick = np.quantile(usable, QUICK_SHARE, method="lower")
    steady = usable[(quick / UNEVEN <= usable) & (usable <= quick * UNEVEN)]
    # Stamps are rounded, so each run of steady frames may be a little off.
    runs = 1 + len(durations) - len(steady)
    if abs(steady.sum() - len(steady) / stated) <= reader.TOLERANCE * (runs + steady.sum()):
        return stated
    return IDLE_RATE if quick >= IDLE else _usual(Fraction(1 / steady.mean()).limit_denominator(1001))


def _usual(rate: Fraction) -> Fraction:
    nearest = min([Fraction(round(rate)), *NTSC], key=lambda one: abs(one - rate))
    return nearest if abs(nearest - rate) <= NEAR * rate else rate
