"""The part of a scene that becomes its clip: within one shot, and as long as a video trainer wants it."""

import json
import math
from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from lstm_ls.collection.table import Scene
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.clips import probe_clips
from lstm_ls.video.requests import Probe, Span

# The autoencoders of Wan and HunyuanVideo take a first frame and then groups of four.
FRAME_GROUP = 4
ROUNDING = 0.002  # seconds; a scene's times are rounded to milliseconds


class Cut(NamedTuple):
    """Times in a scene's video, of which None is the file's own, and the clip's frames if they are fixed."""

    start: float | None
    end: float | None
    frames: int | None = None

    @property
    def seconds(self) -> float | None:
        return None if self.end is None else self.end - (self.start or 0)


def longest_shot(scene: Scene) -> Cut:
    shots = json.loads(scene.shots or "[]")
    return Cut(*max(shots, key=lambda shot: shot[1] - shot[0])) if shots else Cut(scene.start, scene.end)


def with_ends(cuts: dict[Scene, Cut], videos: Path, workers: int, timeout: float) -> dict[Scene, Cut]:
    """Give their times to the cuts that last to the end of a file, unless that cannot be read."""
    spans = {
        scene: span
        for scene, cut in cuts.items()
        if cut.end is None and isinstance(span := scene.span(videos), Span)
    }
    with closing(probe_clips(list(spans.values()), workers=workers, timeout=timeout)) as probes:
        return cuts | {
            scene: Cut(max(scene.start or 0, probe.first), (scene.start or 0) + probe.duration)
            for scene, probe in zip(spans, probes, strict=True)
            if isinstance(probe, Probe)
        }


def fitted(cut: Cut, least: float, most: float, rate: Fraction | None) -> Cut | None:
    """Return a part near the middle of a cut, at most `most` seconds long, or None if that is under `least`.

    With a `rate`, it has 4n + 1 frames.
    """
    if cut.seconds is None:  # its video cannot be read, which the export will report
        return cut
    seconds, frames = min(cut.seconds, most), None
    if rate:
        frames = _frames_within(seconds, rate)
        seconds = float(frames / rate)
    if seconds < least - ROUNDING or (frames is not None and frames <= 1):
        return None
    # Whole seconds lead from one frame to another at most rates, so the clip has exactly its length.
    margin = int(max(0, cut.seconds - seconds) / 2)
    start = round((cut.start or 0) + margin, 3) if margin else cut.start
    return Cut(
        start, cut.end if frames or seconds == cut.seconds else round((start or 0) + seconds, 3), frames
    )


def require_a_frame_count(least: float, most: float, rate: Fraction) -> None:
    if most < math.inf and ((frames := _frames_within(most, rate)) <= 1 or frames / rate < least - ROUNDING):
        frames = max(1, frames) + FRAME_GROUP
        raise UserError(
            "With --fps, a clip has 4n+1 frames, "
            f"as video trainers need, and no such clip lasts {least:g} to {most:g} s. "
            f"For clips of {frames} frames, use --seconds {least:g}-{math.ceil(100 * frames / rate) / 100:g}"
        )


def longest_seconds(cuts: Iterable[Cut], rate: Fraction | None) -> float:
    return max(
        (float(one.frames / rate) if one.frames and rate else one.seconds or 0 for one in cuts), default=0
    )


def _frames_within(seconds: float, rate: Fraction) -> int:
    return (math.floor((seconds + ROUNDING) * rate) - 1) // FRAME_GROUP * FRAME_GROUP + 1
