"""Save a span as a picture, or as an MP4 file that any player and browser opens."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, islice, pairwise, repeat, tee
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps

from lstm_ls.video import reader
from lstm_ls.video.bars import WHOLE, Box, inside_bars
from lstm_ls.video.container import MAX_SIDE, Undecodable
from lstm_ls.video.decoding import decode, probe
from lstm_ls.video.filters import deinterlaced
from lstm_ls.video.pixels import Picture, fitted, to_pixels
from lstm_ls.video.rates import own_rate
from lstm_ls.video.requests import ClipFormat, Fit, Sampling, Span
from lstm_ls.video.sound import soundtrack
from lstm_ls.video.streams import Damage, Timed

BAR_SAMPLES = 8  # frames in which black bars are sought
AS_IT_IS = ClipFormat()
SOUND_RATE, BLOCK = 48_000, 1024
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


def excerpt(span: Span, target: Path, most_side: int | None, wanted: ClipFormat = AS_IT_IS) -> None:
    """Save a span as upright, progressive H.264 at a constant rate, as video trainers expect, with any sound.

    With `most_side` it is a preview: no larger than that, and quickly encoded.
    """
    start, end = span.start or 0.0, span.end or math.inf
    seconds = probe(span).duration
    box = WHOLE
    if wanted.remove_bars:
        box = inside_bars(decode(span, Sampling(BAR_SAMPLES, 1), Fit(MAX_SIDE)).pixels[:, 0])
    with reader.described(span.path) as video, closing(reader.frames(video, start, end, Damage())) as frames:
        rate = wanted.rate or own_rate(video, start, end)
        if (first := next(frames, None)) is None:
            raise Undecodable("none of its frames decodes")
        # A span that starts between two frames is played from the second, which would otherwise be repeated.
        lag = first.time - start if reader.TOLERANCE < first.time - start < reader.LATE else 0
        whole = _last_lengthened(chain([first], frames), lag, math.inf if wanted.frames else video.interval)
        images = _images(_at_rate(_progressive(whole), start + lag, rate), video, most_side, box, wanted.size)
        if wanted.frames:
            images, seconds = _exactly(images, wanted.frames, rate), min(seconds, float(wanted.frames / rate))
        sound = soundtrack(video, start + lag, start + lag + seconds, SOUND_RATE)
        _write(target, images, rate, sound, SMALL if most_side else FULL)


def _last_lengthened(
    frames: Iterable[Timed[Picture]], seconds: float, longest: float
) -> Iterator[Timed[Picture]]:
    """Yield the frames, and show the last for `seconds` more, as far as it then lasts at most `longest`."""
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        more = 0 if following else max(0, min(seconds, longest - frame.duration))
        yield frame._replace(duration=frame.duration + more)


def _progressive(frames: Iterable[Timed[Picture]]) -> Iterator[Timed[Picture]]:
    """Deinterlace frames together, which keeps more detail than `to_pixels` can from each alone."""
    frames, copies = tee(frames)
    for one, frame in zip(frames, deinterlaced(copy.content.frame for copy in copies), strict=True):
        yield one._replace(content=one.content._replace(frame=frame))


def _at_rate(frames: Iterable[Timed[Picture]], start: float, rate: Fraction) -> Iterator[tuple[Picture, int]]:
    """Yield the pictures that are shown at a constant rate, each with the number of frames that it fills."""
    shown = 0
    for frame in frames:
        due = max(1, math.floor((frame.time + frame.duration - start + reader.TOLERANCE) * rate + 0.5))
        if due > shown:
            yield frame.content, due - shown
            shown = due


def _images(
    pictures: Iterable[tuple[Picture, int]],
    video: reader.Video,
    most_side: int | None,
    box: Box,
    size: tuple[int, int] | None,
) -> Iterator[av.VideoFrame]:
    """Yield the part `box` of each picture, scaled and cropped to `size`, or else to the first one's size."""
    reformatter = VideoReformatter()
    for one, count in pictures:
        image = Image.fromarray(to_pixels(one, video.turn, fitted(one, video.turn, most_side), reformatter))
        left, top, right, bottom = (
            round(share * side) for share, side in zip(box, 2 * image.size, strict=True)
        )
        width, height = (max(2, side // 2 * 2) for side in (right - left, bottom - top))
        size = size or (width, height)
        image = ImageOps.fit(
            image.crop((left, top, left + width, top + height)), size, Image.Resampling.LANCZOS
        )
        yield from repeat(av.VideoFrame.from_ndarray(np.asarray(image)), count)


def _exactly(images: Iterator[av.VideoFrame], count: int, rate: Fraction) -> Iterator[av.VideoFrame]:
    found = 0
    for image in islice(images, count):
        found += 1
        yield image
    if found < count:
        raise Undecodable(f"it has only {found} of the {count} frames, at {float(rate):g} a second")


def _write(
    target: Path,
    images: Iterator[av.VideoFrame],
    rate: Fraction,
    sound: Iterator[np.ndarray],
    options: dict[str, str],
) -> None:
    first = next(images)
    blocks = (part for one in sound for part in np.split(one, range(BLOCK, one.shape[1], BLOCK), axis=1))
    with av.open(str(target), "w", "mp4", container_options={"movflags": "faststart"}) as file:
        stream = file.add_stream("libx264", rate, options=options)
        stream.width, stream.height, stream.pix_fmt = first.width, first.height, "yuv420p"
        stream.codec_context.colorspace, stream.codec_context.color_range = SMPTE170M, LIMITED
        block, heard = next(blocks, None), 0
        track = None if block is None else file.add_stream("aac", SOUND_RATE, layout="stereo")
        for number, image in enumerate(chain([first], images)):
            image.pts, image.time_base = number, 1 / rate
            file.mux(stream.encode(image))
            while track and block is not None and heard < (number + 1) / rate * SOUND_RATE:
                samples = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", "stereo")
                samples.rate, samples.pts, heard = SOUND_RATE, heard, heard + block.shape[1]
                file.mux(track.encode(samples))
                block = next(blocks, None)
        file.mux(stream.encode() + (track.encode() if track else []))
