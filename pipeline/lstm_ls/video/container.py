"""Opening a file as a local video, and as nothing else."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import av.logging
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from lstm_ls.video.requests import unreadable

# The limit is on a frame's area, so a panorama may be wider than this.
MAX_SIDE = 8192

# FFmpeg goes by content, so a playlist called clip.mp4 would be followed to other files and to URLs.
# These demuxers read the one file that they are given.
DEMUXERS = (
    *("mov", "matroska", "avi", "mpegts", "mpeg", "gif", "flv", "asf", "ogg", "mxf", "dv"),
    *("yuv4mpegpipe", "ivf", "h264", "hevc", "m4v", "mpegvideo", "rm", "wtv", "nut"),
)
OPTIONS = {"format_whitelist": ",".join(DEMUXERS), "protocol_whitelist": "file"}
# Opening decodes a few frames to learn about the stream, and discards them.
ROUGHLY = {"skip_loop_filter": "all"}
TS_PACKET_SIZES = (188, 192, 204)
PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image


class Undecodable(Exception):
    """A video that cannot be decoded. The message becomes the reason of a `Failure`."""


class Unreadable(Undecodable):
    """A file whose bytes the system did not deliver, so the video itself may be sound."""


class _Source(io.FileIO):
    """A file that FFmpeg reads. It keeps a read error, which FFmpeg would take for damage or for the end."""

    error: OSError | None = None

    def read(self, size: int | None = -1, /) -> bytes:
        try:
            return super().read(size)
        except OSError as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        try:
            return super().seek(offset, whence)
        except OSError as error:
            if error.errno != errno.EINVAL:  # a damaged index may point anywhere
                self.error = error
            return -errno.EINVAL


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    with _open(path, _decoder_options() | ROUGHLY) as container:
        stream = _main_stream(container)
        if not stream.width:
            # A decoder forgets a size that it has refused. With no decoder allowed, the header's stays.
            with _open(path, {"codec_whitelist": "none"}) as header:
                stated = _main_stream(header)
                check_size(stated.width, stated.height)
        check_size(stream.width, stream.height)
        stream.codec_context.thread_count = 1
        stream.codec_context.options = _decoder_options()
        yield container, stream


def check_size(width: int, height: int) -> None:
    if width * height > MAX_SIDE**2:
        raise Undecodable(
            f"its frames of {width} x {height} pixels are past the limit of {MAX_SIDE} x {MAX_SIDE}"
        )


def stated_end(container: InputContainer, stream: VideoStream) -> float | None:
    """Return the time stamp at which the header says the file ends, or None if it does not say."""
    name = container.format.name.split(",")[0]
    if name == "avi":
        # FFmpeg scales a truncated AVI's duration down to its size, but leaves the count. A file that was
        # written to a pipe has 2 ** 30 in place of a count.
        return float(stream.frames * (stream.time_base or 0)) if stream.frames < 2**30 else None
    if name in ("mov", "matroska", "flv") and container.duration:
        return container.duration / av.time_base
    return None


def ends_abruptly(container: InputContainer) -> bool:
    """Whether a file whose format states no length lacks that format's proper ending."""
    if container.format.name == "mpegts":
        return all((container.size or 0) % size for size in TS_PACKET_SIZES)
    if container.format.name == "gif":
        with Path(container.name).open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read() != b";"
    return False


def description(container: InputContainer) -> str:
    """Return FFmpeg's description of a file. PyAV shows its programmes and side data nowhere else."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)  # the description goes through the log
    try:
        return str(container.dumps_format())  # type: ignore[attr-defined]
    finally:
        av.logging.set_level(level)


def _decoder_options() -> dict[str, str]:
    """Return options that stop a decoder before it allocates a huge frame, with slack for padding."""
    return {"max_pixels": str((MAX_SIDE + 128) * MAX_SIDE)}


@contextmanager
def _open(path: Path, options: dict[str, str]) -> Iterator[InputContainer]:
    """Open a container. On exit, any read error is raised in place of the errors that it caused."""
    with _source(path) as source:
        try:
            with _demuxer(source, options) as container:
                yield container
        finally:
            if source.error:
                raise Unreadable(unreadable(source.error)) from None


def _source(path: Path) -> _Source:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Undecodable("it is a folder" if path.is_dir() else "it is not a regular file")
        if not status.st_size:
            raise Undecodable("it is empty")
        # A leading slash keeps a name such as "data:1.mp4" from being taken for a URL.
        return _Source(str(path.absolute()))
    except OSError as error:
        raise Unreadable(unreadable(error)) from None


def _demuxer(source: _Source, options: dict[str, str]) -> InputContainer:
    try:
        return av.open(source, "r", options=OPTIONS | options, metadata_errors="ignore")
    except av.FFmpegError:
        raise Undecodable(
            "it is not a video in a supported format, or it was cut short, or its header is damaged"
        ) from None


def _main_stream(container: InputContainer) -> VideoStream:
    return max(likeliest_streams(container), key=lambda stream: stream.width * stream.height)


def likeliest_streams(container: InputContainer) -> list[VideoStream]:
    """Return the video streams that, their size aside, are equally likely to be the main one."""
    videos = [stream for stream in container.streams.video if not stream.disposition & PICTURES]
    if not videos:
        raise Undecodable("it has no video stream")
    supported = [stream for stream in videos if stream.codec_context is not None]
    if not supported:
        raise Undecodable("its video codec is not supported")
    best = min(map(_rank, supported))
    return [stream for stream in supported if _rank(stream) == best]


def _rank(stream: VideoStream) -> tuple[bool, ...]:
    # Some programs store cover art as an ordinary first track, of one picture.
    return (
        stream.frames == 1,
        stream.codec_context.name in ("mjpeg", "png", "bmp"),
        not stream.disposition & Disposition.default,
    )
