"""Small real video files for tests."""

import math
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from lstm_ls.video.decoding import decode
from lstm_ls.video.requests import Geometry, Sampling, Span

# By suffix; anything else gets H.264.
CODECS = {".webm": "libvpx-vp9", ".gif": "gif", ".mpg": "mpeg2video", ".wmv": "wmv2"}
QUICK_OPTIONS = {
    "libx264": {"preset": "veryfast", "crf": "16"},
    "libx265": {"preset": "ultrafast", "crf": "16", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "16"},
    "libsvtav1": {"preset": "11", "crf": "16", "svtav1-params": "lp=1"},
}
BITS = 16


def write_video(path, frames, *, rate=10, times=None, muxer=None, muxer_options=None, **stream_settings):
    """Encode `frames`, uint8 RGB of shape (n, height, width, 3), and return `path`.

    `times` gives each frame's time in seconds, for a variable frame rate. See `add_video` for the rest.
    """
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    stream_settings.setdefault("codec", CODECS.get(path.suffix.lower(), "libx264"))
    with av.open(str(path), "w", format=muxer, container_options=muxer_options or {}) as container:
        stream = add_video(container, frames[0].shape[:2], rate=rate, **stream_settings)
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
            if times is None:
                frame.pts, frame.time_base = number, 1 / Fraction(rate)
            else:
                frame.pts, frame.time_base = round(times[number] * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def add_video(container, size, *, codec="libx264", rate=10, pix_fmt=None, options=None, prepare=None):
    """Add a stream of (height, width) `size`. `prepare` is called with it before anything is written."""
    stream = container.add_stream(codec, rate, options={**QUICK_OPTIONS.get(codec, {}), **(options or {})})
    stream.height, stream.width = size
    even = size[0] % 2 == size[1] % 2 == 0
    stream.pix_fmt = pix_fmt or ("rgb8" if codec == "gif" else "yuv420p" if even else "yuv444p")
    stream.codec_context.thread_count = 1
    if prepare:
        prepare(stream)
    return stream


def plain_frames(colour, count=8, height=48, width=64):
    return np.full((count, height, width, 3), colour, np.uint8)


def numbered_frames(count, height=64, width=64):
    """Frames that show their own number as a 4 x 4 grid of bits, which survives coding and resizing."""
    bits = (np.arange(count)[:, None] >> np.arange(BITS) & 1).astype(np.uint8).reshape(count, 4, 4)
    grey = (bits * 255)[:, np.arange(height) * 4 // height][:, :, np.arange(width) * 4 // width]
    return np.broadcast_to(grey[..., None], (count, height, width, 3))


def frame_numbers(pixels):
    """Read `numbered_frames` back from (..., height, width, 3), as nested lists."""
    rows, columns = ((2 * np.arange(4) + 1) * side // 8 for side in pixels.shape[-3:-1])
    bits = pixels[..., 1][..., rows, :][..., columns] > 127
    return (bits.reshape(*pixels.shape[:-3], BITS) @ (1 << np.arange(BITS))).tolist()


def sample(path, count=6, length=1, *, start=None, end=None, size=(32, 32)):
    """Decode in this process, which is quicker than `decode_clips` for a single file."""
    return decode(Span(Path(path), start, end), Sampling(count, length), Geometry(size, size, "bilinear"))


def frames_of(path):
    with av.open(str(path)) as file:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])


def sampled_numbers(path, count=6, **span):
    """Which of a sound file's `numbered_frames` are sampled."""
    frames = sample(path, count, **span)
    assert frames.warning is None
    return frame_numbers(frames.pixels[:, 0])


def uniform(n, count=6, first=0):
    return [first + math.floor((i + 0.5) * n / count) for i in range(count)]
