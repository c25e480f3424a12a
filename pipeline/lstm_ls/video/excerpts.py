"""Save a span as a picture, or as an MP4 file that any player and browser opens."""

import math
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from lstm_ls.video import reader
from lstm_ls.video.container import Undecodable
from lstm_ls.video.decoding import decode
from lstm_ls.video.pixels import fitted, to_pixels
from lstm_ls.video.requests import Fit, Sampling, Span
from lstm_ls.video.sound import blocks
from lstm_ls.video.streams import Damage

SOUND_RATE = 48_000
SMPTE170M, LIMITED = 6, 1  # the matrix and range that RGB is converted by, unless another is asked for
FULL, SMALL = {"preset": "veryfast", "crf": "18"}, {"preset": "ultrafast", "crf": "27"}


def origin(span: Span) -> float:
    """Return the time stamp that a player shows as 0 in the span's file."""
    with reader.described(span.path) as video:
        return video.origin


def picture(span: Span, target: Path, most_side: int) -> None:
    """Save a span's middle frame as a JPEG."""
    Image.fromarray(decode(span, Sampling(1, 1), Fit(most_side)).pixels[0, 0]).save(
        target, "JPEG", quality=80
    )


def excerpt(span: Span, target: Path, most_side: int | None) -> None:
    """Save a span as upright H.264 at a constant rate, as video trainers expect, with any sound."""
    start, end = span.start or 0.0, span.end or math.inf
    with (
        reader.described(span.path) as video,
        closing(reader.frames(video, start, end, Damage())) as frames,
        closing(blocks(span.path, video.origin + start, video.origin + end, SOUND_RATE, "stereo")) as sound,
        av.open(str(target), "w", "mp4", container_options={"movflags": "faststart"}) as file,
    ):
        if (first := next(frames, None)) is None:
            raise Undecodable(f"none of its frames decodes from {start:g} s on")
        geometry, reformatter = fitted(first.content, video.turn, most_side), VideoReformatter()
        rate = Fraction(1 / video.interval).limit_denominator(1001)
        stream = file.add_stream("libx264", rate, options=SMALL if most_side else FULL)
        (stream.height, stream.width), stream.pix_fmt = geometry.crop, "yuv420p"
        stream.codec_context.colorspace, stream.codec_context.color_range = SMPTE170M, LIMITED
        block = next(sound, None)
        track = None if block is None else file.add_stream("aac", SOUND_RATE, layout="stereo")
        shown = heard = 0
        for frame in chain([first], frames):
            image = av.VideoFrame.from_ndarray(to_pixels(frame.content, video.turn, geometry, reformatter))
            while shown < max(1, round((frame.time + frame.duration - start) * rate)):
                image.pts, image.time_base, shown = shown, 1 / rate, shown + 1
                file.mux(stream.encode(image))
            while track and block is not None and heard < shown / rate * SOUND_RATE:
                samples = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", "stereo")
                samples.rate, samples.pts, heard = SOUND_RATE, heard, heard + block.shape[1]
                file.mux(track.encode(samples))
                block = next(sound, None)
        file.mux(stream.encode() + (track.encode() if track else []))
