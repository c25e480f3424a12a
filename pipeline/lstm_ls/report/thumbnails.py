"""Three frames of each clip in one JPEG: the middle one, above an early and a late one at half its size."""

import io
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

from lstm_ls.data.times import cut_of
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.clips import decode_clips
from lstm_ls.video.files import find_videos
from lstm_ls.video.requests import Geometry, Sampling, Span

SAMPLING = Sampling(count=3, length=1)
WIDTH, HEIGHT = 384, 216  # of a frame
GEOMETRY = Geometry(resize=HEIGHT, crop=(HEIGHT, WIDTH), interpolation="bilinear")


def clip_spans(folder: Path | None, clips: pd.DataFrame, wanted: Collection[str]) -> dict[str, Span]:
    """Return the spans of the `wanted` clips whose videos are in `folder`. Imported features need none."""
    if folder is None:
        return {}
    index = VideoIndex(find_videos(folder))
    rows = clips.loc[clips["clip"].isin(list(wanted)), ["clip", "video", "start", "end"]]
    return {
        clip: Span(folder / file, *cut_of(start, end))
        for clip, video, start, end in rows.itertuples(index=False)
        if (file := index.find(video))
    }


def filmstrips(
    spans: Mapping[str, Span], on_failure: Callable[[Span, Failure], None], *, workers: int, timeout: float
) -> dict[str, bytes]:
    """Return a JPEG for each clip that decodes."""
    strips = {}
    decoded = decode_clips(list(spans.values()), SAMPLING, GEOMETRY, workers=workers, timeout=timeout)
    for (clip, span), frames in zip(spans.items(), decoded, strict=True):
        if isinstance(frames, Failure):
            on_failure(span, frames)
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
