"""Detect where shots start, in one span and in this process. Callers use `scenes`."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from lstm_ls.video import reader
from lstm_ls.video.detector import cuts_in
from lstm_ls.video.pixels import Picture, to_thumbnail
from lstm_ls.video.requests import Mark, Span
from lstm_ls.video.streams import Damage, Timed

SIZE, THUMB = (256, 144), (32, 18)  # PySceneDetect's command also looks at 256 pixels of width
MARGIN = 3.0  # seconds on either side, so that a cut near a span's end is judged as any other
STILL = 1.5  # seconds; a frame that is shown so long is a shot in itself, as a slide is
BLACK = 24  # of 255, for the brightest part of the picture
DIM, FADE = 64, 2.0  # so near to black, in brightness and in seconds, hues are noise
FLASH, FLASH_JUMP = 0.5, 20  # its most seconds, and the least by which it changes the pixels
RETURNED = 0.4  # after a flash, the difference from before it is below this share of its jump


def marks(span: Span, detector: str, threshold: float | None) -> list[Mark]:
    """Return the start time of each shot in a span, and whether the shot is black."""
    start, end = span.start or 0.0, span.end or np.inf
    times: list[float] = []
    thumbs, fed = [], []

    def images() -> Iterator[np.ndarray]:
        reformatter = VideoReformatter()
        for frame in _frames(span, start, end):
            image = to_thumbnail(frame.content, SIZE, reformatter)
            for _ in range(3 if frame.duration >= STILL else 1):
                fed.append(len(times))
                yield image
            times.append(frame.time)
            thumbs.append(cv2.resize(image, THUMB, interpolation=cv2.INTER_AREA))

    cuts = {fed[cut] for cut in cuts_in(images(), detector, threshold)}
    found = _judged(times, np.array(thumbs), cuts) if times else ()
    least = start - reader.TOLERANCE if start else -np.inf
    return [(time, is_black) for time, is_black in found if least <= time < end - reader.TOLERANCE]


def _frames(span: Span, start: float, end: float) -> Iterator[Timed[Picture]]:
    with reader.described(span.path) as video:
        margin = max(MARGIN, 4 * video.interval)
        yield from reader.frames(video, max(0, start - margin), end + margin, Damage())


def _judged(times: Sequence[float], thumbs: np.ndarray, cuts: set[int]) -> Iterator[Mark]:
    """Yield the detector's cuts and the edges of black, except those of a flash or within a fade."""
    brightest = thumbs.max((1, 2, 3))
    is_black = brightest < BLACK
    edges = set((np.flatnonzero(np.diff(is_black)) + 1).tolist())
    yield times[0], bool(is_black[0])
    shown_black, quiet_until = is_black[0], 0
    for frame in sorted(cuts | edges):
        if frame <= quiet_until:
            continue
        near = slice(bisect_left(times, times[frame] - FADE), bisect_right(times, times[frame] + FADE))
        if back := _end_of_flash(times, thumbs, frame):
            quiet_until = back
        elif is_black[frame] != shown_black:
            shown_black = is_black[frame]
            yield times[frame], bool(shown_black)
        elif not (is_black[near].any() and brightest[frame - 1 : frame + 1].max() < DIM):
            yield times[frame], False


def _end_of_flash(times: Sequence[float], thumbs: np.ndarray, frame: int) -> int | None:
    """Return the frame at which the picture soon returns to what it was before `frame`, or None."""
    after = thumbs[frame : bisect_right(times, times[frame] + FLASH)]
    differences = np.abs(after.astype(np.int16) - thumbs[frame - 1]).mean((1, 2, 3))
    is_alike = (after.max((1, 2, 3)) < BLACK) == (thumbs[frame - 1].max() < BLACK)
    back = np.flatnonzero(is_alike & (differences < RETURNED * differences[0]))
    return frame + int(back[0]) if len(back) and differences[0] >= FLASH_JUMP else None
