"""A few small frames of each clip, side by side in one JPEG."""

import io
from collections.abc import Mapping

import numpy as np
from PIL import Image

from lstm_ls.video.clips import Frames, decode_clips
from lstm_ls.video.requests import Geometry, Sampling, Span

SAMPLING = Sampling(count=3, length=1)
GEOMETRY = Geometry(resize=96, crop=(96, 96), interpolation="bilinear")


def filmstrips(spans: Mapping[str, Span], *, workers: int, timeout: float) -> dict[str, bytes]:
    """By clip, of those that decode."""
    strips = {}
    decoded = decode_clips(list(spans.values()), SAMPLING, GEOMETRY, workers=workers, timeout=timeout)
    for clip, frames in zip(spans, decoded, strict=True):
        if isinstance(frames, Frames):
            file = io.BytesIO()
            Image.fromarray(np.hstack(list(frames.pixels[:, 0]))).save(file, "JPEG", quality=75)
            strips[clip] = file.getvalue()
    return strips
