"""Shrink a whole video to a few tiny grey pictures, in this process. Callers use `clips.ask_of_clips`."""

from math import inf

import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from lstm_ls.video import reader
from lstm_ls.video.pixels import to_thumbnail
from lstm_ls.video.requests import Span
from lstm_ls.video.streams import Damage

Pictures = tuple[int, int]  # how many square pictures, and their side


def miniature(
    span: Span, means: Pictures, middle: Pictures, most_seconds: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the mean picture of each of a file's equal parts, and its middle frames. None if it is too long.

    Every frame counts in the means, so a dropped or repeated one changes little. The side of the means must
    divide that of the middle frames.
    """
    (steps, coarse), (kept, fine) = means, middle
    pictures, reformatter = [], VideoReformatter()
    with reader.described(span.path) as video:
        if (video.stated_duration or 0) > most_seconds:
            return None
        for frame in reader.frames(video, 0, inf, Damage()):
            if frame.time > most_seconds:
                return None
            # FFmpeg's scaler rounds, and is not quite symmetric, so Pillow takes the last step.
            bgr = to_thumbnail(frame.content, (2 * fine, 2 * fine), reformatter)
            image = Image.fromarray(bgr[..., ::-1]).convert("F").reduce(2)
            pictures.append(image if video.turn is None else image.transpose(video.turn))
    count = len(pictures)
    # Each frame's share of each part. A frame on a border is divided, which keeps a reversal exact.
    borders = np.linspace(0, count, steps + 1)[:, None]
    shares = np.diff(np.clip(borders - np.arange(count), 0, 1), axis=0) * steps / count
    small = np.array([image.reduce(fine // coarse) for image in pictures])
    numbers = np.clip(np.arange(kept) + (count - kept) // 2, 0, count - 1)
    return np.tensordot(shares, small, 1), np.array([pictures[number] for number in numbers])
