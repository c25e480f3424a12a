"""Three frames of each clip in one JPEG: the middle one, above an early and a late one at half its size."""

import io
from collections.abc import Mapping

from PIL import Image, ImageDraw

from lstm_ls.runtime.errors import Failure
from lstm_ls.video.clips import decode_clips
from lstm_ls.video.requests import Geometry, Sampling, Span

SAMPLING = Sampling(count=3, length=1)
WIDTH, HEIGHT = 384, 216  # of a frame
GEOMETRY = Geometry(resize=HEIGHT, crop=(HEIGHT, WIDTH), interpolation="bilinear")


def filmstrips(spans: Mapping[str, Span], *, workers: int, timeout: float) -> dict[str, bytes | Failure]:
    """By clip: its JPEG, or why there is none."""
    strips: dict[str, bytes | Failure] = {}
    decoded = decode_clips(list(spans.values()), SAMPLING, GEOMETRY, workers=workers, timeout=timeout)
    for clip, frames in zip(spans, decoded, strict=True):
        if isinstance(frames, Failure):
            strips[clip] = frames
        else:
            early, middle, late = map(Image.fromarray, frames.pixels[:, 0])
            sheet, file = Image.new("RGB", (WIDTH, HEIGHT * 3 // 2)), io.BytesIO()
            sheet.paste(middle)
            sheet.paste(early.reduce(2), (0, HEIGHT))
            sheet.paste(late.reduce(2), (WIDTH // 2, HEIGHT))
            for gap in ((0, HEIGHT, WIDTH, HEIGHT), (WIDTH // 2, HEIGHT, WIDTH // 2, sheet.height)):
                ImageDraw.Draw(sheet).line(gap, "white", 2)
            sheet.save(file, "JPEG", quality=65, optimize=True)
            strips[clip] = file.getvalue()
    return strips
