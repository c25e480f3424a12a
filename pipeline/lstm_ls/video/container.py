"""Opening a file as a local video, and as nothing else."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

MAX_SIDE = 8192
MAX_PIXELS = MAX_SIDE * MAX_SIDE

# FFmpeg goes by content, so a playlist called clip.mp4 would be followed to other files and to URLs.
# These demuxers read the one file that they are given.
DEMUXERS = (
    *("mov", "matroska", "avi", "mpegts", "mpeg", "gif", "flv", "asf", "ogg", "mxf", "dv"),
    *("yuv4mpegpipe", "ivf", "h264", "hevc", "m4v", "mpegvideo"),
)
OPTIONS = {"format_whitelist": ",".join(DEMUXERS), "protocol_whitelist": "file"}
# Decoders count the padding of each row against this limit.
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS + MAX_PIXELS // 16)}
PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image


class Undecodable(Exception):
    """The message is a `Failure`'s reason."""


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    with _open(path) as container:
        stream = _main_stream(container)
        check_size(stream.width, stream.height)
        stream.codec_context.thread_count = 1
        stream.codec_context.options = dict(DECODER_OPTIONS)
        yield container, stream


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Undecodable(
            f"its frames of {width} x {height} pixels are past the limit of {MAX_SIDE} x {MAX_SIDE}"
        )


def _open(path: Path) -> InputContainer:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Undecodable("it is a folder" if path.is_dir() else "it is not a regular file")
        if not status.st_size:
            raise Undecodable("it is empty")
        path.open("rb").close()
    except FileNotFoundError:
        raise Undecodable("it does not exist") from None
    except OSError as error:
        raise Undecodable(f"it cannot be read ({error.strerror})") from None
    try:
        # A leading slash keeps a name such as "data:1.mp4" from being taken for a URL.
        return av.open(str(path.absolute()), options=OPTIONS | DECODER_OPTIONS, metadata_errors="ignore")
    except av.FFmpegError:
        raise Undecodable("it is not a video in a supported format, or its header is damaged") from None


def _main_stream(container: InputContainer) -> VideoStream:
    videos = [stream for stream in container.streams.video if not stream.disposition & PICTURES]
    if not videos:
        raise Undecodable("it has no video stream")
    supported = [stream for stream in videos if stream.codec_context is not None]
    if not supported:
        raise Undecodable("its video codec is not supported")
    # Some programs store cover art as an ordinary first track, of one picture.
    return min(
        supported,
        key=lambda stream: (
            stream.frames == 1,
            stream.codec_context.name in ("mjpeg", "png", "bmp"),
            not stream.disposition & Disposition.default,
        ),
    )
