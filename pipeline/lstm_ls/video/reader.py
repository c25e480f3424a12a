"""Read a span's packets or frames, each with its time in seconds as a player counts them."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from lstm_ls.video import colour, hdr, streams
from lstm_ls.video.clock import JOINABLE, SKEW, Mark
from lstm_ls.video.container import Undecodable, likeliest_streams, open_video
from lstm_ls.video.pixels import Picture, Turn, read_turn
from lstm_ls.video.skimming import Timeline, read_timeline
from lstm_ls.video.streams import Damage, T, Timed

# Time stamps are rounded, in Matroska to a millisecond, and so are the times that people write.
TOLERANCE = 0.001
# Codecs delay one stream against another by less than this, in seconds. Such a picture starts at 0.
LATE = 0.25
# Streams without a container have no times to seek by.
BARE = ("h264", "hevc", "m4v", "mpegvideo")
MOST_HELD_BYTES = 32 << 20

Opened = tuple[InputContainer, VideoStream, Iterable[Timed[av.Packet]]]


@dataclass(frozen=True)
class Video:
    """The properties of a video file, from its header and first frame."""

    path: Path
    origin: float  # the time stamp of a player's 0
    first: float  # the first frame's time: 0, unless the sound starts earlier
    corrections: tuple[str, ...]  # see `Probe`
    interval: float  # the usual time between frames
    stated_duration: float | None
    turn: Turn
    area: int  # of the first frame
    format: str
    # AVI and ASF store the times of decoding, which with B-frames are not the times of showing.
    decoding_times: bool
    version: tuple[int, ...]  # keeps what is remembered of a file from outliving it
    held: Opened | None = field(default=None, compare=False)

    @property
    def can_skip(self) -> bool:
        """Whether decoding can begin midway. All of a GIF's frames build on one another."""
        return self.format != "gif"

    def starts_after(self, time: float) -> bool:
        return self.first > 0 and time <= self.first + TOLERANCE


@contextmanager
def described(path: Path, most_held: int = 0) -> Iterator[Video]:
    """Open a file, and yield its properties as a `Video`.

    A small, undamaged file of up to `most_held` packets is kept in memory, since each opening decodes several
    frames.
    """
    with open_video(path) as (container, stream):
        status = path.stat()
        packets: Iterator[Timed[av.Packet]] = streams.demux(container, stream, damage := Damage())
        held = list(islice(packets, most_held + 1 if status.st_size <= MOST_HELD_BYTES else 1))
        is_whole = 0 < len(held) <= most_held and status.st_size <= MOST_HELD_BYTES and damage == Damage()
        first = next(streams.decode(container, stream, chain(held, packets), Damage()), None)
        if first is None:
            raise Undecodable("none of its frames decodes")
        if colour.is_unusual(first.content.frame):
            colour.to_rgb(first.content.frame, VideoReformatter())  # for its error
        opening = first.time if container.start_time is None else container.start_time / av.time_base
        origin = opening if container.streams.audio and held[0].time - opening > LATE else first.time
        corrections = {
            "clean aperture": bool(first.content.margins),
            "colour matrix": colour.is_unusual(first.content.frame),
            "tone mapping": hdr.is_hdr(first.content.frame),
            "deinterlacing": first.content.frame.interlaced_frame,
            "largest stream": stream.index != likeliest_streams(container)[0].index,
        }
        yield Video(
            path=path,
            origin=origin,
            first=first.time - origin,
            corrections=tuple(name for name, is_needed in corrections.items() if is_needed),
            interval=streams.interval_of(stream),
            stated_duration=container.duration / av.time_base if container.duration else None,
            turn=read_turn(first.content.frame),
            area=first.content.frame.width * first.content.frame.height,
            format=container.format.name,
            decoding_times=streams.has_decoding_times(container, stream),
            version=(status.st_size, status.st_mtime_ns, status.st_ctime_ns),
            held=(container, stream, held) if is_whole else None,
        )


@contextmanager
def reopened(video: Video, damage: Damage, *, reuse: bool) -> Iterator[Opened]:
    """Yield the container, the stream and its packets from the first.

    With `reuse`, a file that is kept in memory is not opened again. It then cannot seek, and its decoder is
    not new.
    """
    if reuse and video.held:
        video.held[1].codec_context.flush_buffers()
        yield video.held
    else:
        with open_video(video.path) as (container, stream):
            yield container, stream, streams.demux(container, stream, damage)


def frames(video: Video, start: float, end: float, damage: Damage) -> Generator[Timed[Picture], None, None]:
    """Yield the frames of [start, end) that decode, in the decoder's order."""
    # With a new decoder: a used one may remember settings from later in the file.
    return _span(video, start, end, damage, streams.decode, reuse=False)


def stamps(video: Video, start: float, end: float, damage: Damage) -> Iterator[Timed[bool]]:
    """Predict the times of `frames` from the packets, without decoding, and say which are keyframes."""
    found = _span(video, start, end, damage, streams.in_showing_order, reuse=not start)
    # A recording that begins between keyframes has packets before its first frame.
    return dropwhile(lambda item: item.time < video.first - TOLERANCE, found)


Convert = Callable[[InputContainer, VideoStream, Iterable[Timed[av.Packet]], Damage], Iterator[Timed[T]]]


def _span(
    video: Video, start: float, end: float, damage: Damage, convert: Convert[T], *, reuse: bool
) -> Generator[Timed[T], None, None]:
    if video.starts_after(end):
        return
    start = 0 if video.starts_after(start) else start
    # A skip can land after its target, or in a part that a truncated file has lost. Each further try
    # starts earlier, and the last one reads from the beginning.
    margin = 0.0
    while True:
        skipping = start - margin > video.first + 1 and video.can_skip
        with reopened(video, damage, reuse=reuse) as (container, stream, packets):
            if skipping:
                packets = _skip(video, container, stream, packets, video.origin + start - margin, damage)
            items = (
                Timed(item.time - video.origin, item.duration, item.content)
                for item in convert(container, stream, packets, damage)
            )
            first = next(items, None)
            if first and (not skipping or first.time <= start + TOLERANCE):
                if skipping:
                    # Frames that lean on what was skipped may have failed, which is no damage.
                    damage.errors = 0
                yield from _within(chain([first], items), start, end, video.interval)
                return
        if not skipping:
            return
        margin = max(2.0, 2 * margin)


def _within(items: Iterable[Timed[T]], start: float, end: float, interval: float) -> Iterator[Timed[T]]:
    """Yield the items of [start, end), each lasting until the next.

    One from before `start` counts if it is still on show well after it.
    """
    previous = None
    inside = False
    for item in items:
        beyond = item.time >= end - TOLERANCE
        if previous and inside:
            yield Timed(previous.time, min(item.time, end) - previous.time, previous.content)
        elif previous and (beyond or item.time - start > 1.5 * interval):
            yield Timed(start, min(item.time, end) - start, previous.content)
        if beyond and previous:
            return
        inside = inside or start == 0 or item.time >= start - TOLERANCE
        previous = item
    if previous:
        time = previous.time if inside else start
        stop = min(previous.time + previous.duration, end)
        if inside or stop > start + TOLERANCE:
            yield Timed(time, stop - time, previous.content)


def _skip(
    video: Video,
    container: InputContainer,
    stream: VideoStream,
    packets: Iterable[Timed[av.Packet]],
    stamp: float,
    damage: Damage,
) -> Iterator[Timed[av.Packet]]:
    """Return the packets from a keyframe near `stamp`: by seeking if possible, else by reading on."""
    if video.format in BARE or timeline(video).joins:
        if point := seek_point(video, stamp):
            packets = streams.demux(container, stream, damage, point)
        packets = dropwhile(lambda packet: packet.time < stamp - TOLERANCE, packets)
    else:
        try:
            container.seek(int((stamp + TOLERANCE) / streams.tick_of(stream)), stream=stream)
        except (av.FFmpegError, OverflowError):
            return iter(())
    return dropwhile(lambda packet: not packet.content.is_keyframe, packets)


def timeline(video: Video) -> Timeline:
    """Return where the file's clock jumps, if its format allows that."""
    return _timeline(replace(video, held=None)) if video.format in JOINABLE else Timeline()


def seek_point(video: Video, stamp: float) -> Mark | None:
    """Return a place in a joined file that is before both the picture and the sound of `stamp`."""
    points = timeline(video).seek_points
    count = bisect_right(points, stamp - SKEW, key=lambda point: point.time)
    return points[count - 1] if count else None


@lru_cache(maxsize=256)
def _timeline(video: Video) -> Timeline:
    with open_video(video.path) as (container, stream):
        return read_timeline(container, stream)
