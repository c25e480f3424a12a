"""Folders of videos of a given length, joined from MSVD's training clips. No picture occurs twice."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import av

from benchmarks.harness import Inputs
from benchmarks.quality.clips import Clip, clips_of
from benchmarks.quality.joined import write_reel
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic

MOST_VIDEOS, VIDEO_SECONDS = 6, 30  # footage of under three minutes has fewer videos
LEAST_SECONDS = 1  # of a shot

Shot = tuple[Clip, float, float]  # a clip, and the start and end of a part of it


def footage(inputs: Inputs, seconds: float, shot: float, *, from_last: bool = False) -> Path:
    """Return a folder with so many seconds of video, in shots of at most `shot` seconds. It is made once.

    `from_last` takes the clips in reverse order, for footage that the other folders lack.
    """
    folder = inputs.scratch / "footage" / f"{seconds:g}s-{shot:g}{'-last' * from_last}"
    if not folder.exists():
        shots = _shots(clips_of(inputs.msvd, "train")[:: -1 if from_last else 1], shot)
        videos = min(MOST_VIDEOS, math.ceil(seconds / VIDEO_SECONDS))
        with atomic(folder) as draft:
            draft.mkdir()
            for number in range(1, videos + 1):
                taken = list(_take(shots, seconds / videos))
                write_reel([one[0] for one in taken], draft / f"reel{number}.mp4", [one[1:] for one in taken])
    return folder


def _shots(clips: Sequence[Clip], longest: float) -> Iterator[Shot]:
    """Yield the first part of each clip, then the second part of each, and so on."""
    durations = list(map(_duration, clips))
    for start in count(0.0, longest):
        if start >= max(durations):
            raise UserError("MSVD's training clips are too few for that much footage.")
        for clip, duration in zip(clips, durations, strict=True):
            if duration - start >= LEAST_SECONDS:
                yield clip, start, min(duration, start + longest)


def _take(shots: Iterator[Shot], seconds: float) -> Iterator[Shot]:
    """Yield the next shots, with the last one cut short so that they last about so many seconds."""
    while seconds >= LEAST_SECONDS:
        clip, start, end = next(shots)
        yield clip, start, min(end, start + seconds)
        seconds -= end - start


def _duration(clip: Clip) -> float:
    with av.open(str(clip.path)) as file:
        return (file.duration or 0) / av.time_base
