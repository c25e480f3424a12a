"""Clips joined into long videos, so that their cuts are known."""

from collections.abc import Sequence
from fractions import Fraction
from math import inf
from pathlib import Path
from typing import NamedTuple

import av
from av.video.reformatter import VideoReformatter

from benchmarks.quality.clips import Clip
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video import reader
from lstm_ls.video.streams import Damage

CLIPS_A_VIDEO, WIDTH, HEIGHT = 34, 384, 224
TICK = Fraction(1, 1000)


class Part(NamedTuple):
    clip: str
    video: str
    start: float
    end: float


def join(clips: Sequence[Clip], folder: Path) -> list[Part]:
    """Join the clips into videos in `folder`, once, and return where each clip lies in them.

    Each clip keeps its own frame rate, so that of the videos varies.
    """
    if not (record := folder / "parts.json").exists():
        groups = (clips[first : first + CLIPS_A_VIDEO] for first in range(0, len(clips), CLIPS_A_VIDEO))
        parts = [
            part for n, some in enumerate(groups, 1) for part in write_reel(some, folder / f"reel{n}.mp4")
        ]
        write_document(record, "joined", {"parts": parts})
    return [Part(*part) for part in read_document(record, "joined")["parts"]]


def write_reel(clips: Sequence[Clip], path: Path, times: Sequence[tuple[float, float]] = ()) -> list[Part]:
    """Join the clips into one video: all of each, or what lies between its `times`."""
    parts, now, reformatter = [], 0, VideoReformatter()
    with atomic(path) as draft, av.open(str(draft), "w", "mp4") as file:
        stream = file.add_stream("libx264", 30, options={"preset": "ultrafast", "crf": "20", "g": "60"})
        stream.width, stream.height, stream.codec_context.time_base = WIDTH, HEIGHT, TICK
        for clip, between in zip(clips, times or [(0, inf)] * len(clips), strict=True):
            start = now
            with reader.described(clip.path) as video:
                for frame in reader.frames(video, *between, Damage()):
                    planes = reformatter.reformat(frame.content.frame, WIDTH, HEIGHT, "yuv420p").to_ndarray()
                    image = av.VideoFrame.from_ndarray(planes, "yuv420p")
                    image.pts, image.time_base = now, TICK
                    file.mux(stream.encode(image))
                    now += max(1, round(frame.duration / TICK))
            parts.append(Part(clip.name, path.name, start / 1000, now / 1000))
        file.mux(stream.encode())
    return parts
