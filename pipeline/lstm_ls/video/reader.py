"""A span's packets or frames, each with its time in seconds from the file's first frame."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, dropwhile, islice
from math import inf
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from lstm_ls.video.container import Undecodable, check_size, ends_abruptly, open_video, stated_end
from lstm_ls.video.pixels import Picture, Turn, read_turn

# Time stamps are rounded, in Matroska to a millisecond, and so are the times that people write.
TOLERANCE = 0.001
# Files of these formats can be joined end to end, after which their clock jumps.
JOINABLE = ("mpegts", "mpeg")
LONGEST_GAP = 10
# Streams without a container have no times to seek by.
BARE = ("h264", "hevc", "m4v", "mpegvideo")
# No codec lets a frame wait for more than this many others.
REORDER_DEPTH = 16
MOST_HELD_BYTES = 32 << 20

T = TypeVar("T")


class Timed(NamedTuple, Generic[T]):
    time: float
    duration: float
    content: T


Opened = tuple[InputContainer, VideoStream, Iterable[Timed[av.Packet]]]


@dataclass(frozen=True)
class Video:
    """What a file's header and first frame tell."""

    path: Path
    origin: float  # the first frame's time stamp
    interval: float  # the usual time between frames
    stated_duration: float | None
    turn: Turn
    area: int  # of the first frame
    format: str
    # AVI and ASF store the times of decoding, which with B-frames are not the times of showing.
    decoding_times: bool
    version: tuple[int, ...]  # keeps what is remembered of a file from outliving it
    held: Opened | None = field(default=None, compare=False)


@dataclass
class Damage:
    """What went wrong while reading."""

    errors: int = 0
    missing_seconds: float = 0


@contextmanager
def described(path: Path, most_held: int = 0) -> Iterator[Video]:
    """A small, sound file of up to `most_held` packets is held, since each opening decodes several frames."""
    with open_video(path) as (container, stream):
        status = path.stat()
        packets: Iterator[Timed[av.Packet]] = demux(container, stream, damage := Damage())
        held = list(islice(packets, most_held + 1)) if status.st_size <= MOST_HELD_BYTES else []
        is_whole = 0 < len(held) <= most_held and damage == Damage()
        first = next(decode(container, stream, chain(held, packets), Damage()), None)
        if first is None:
            raise Undecodable("none of its frames decodes")
        yield Video(
            path=path,
            origin=first.time,
            interval=_interval(stream),
            stated_duration=container.duration / av.time_base if container.duration else None,
            turn=read_turn(first.content.frame),
            area=first.content.frame.width * first.content.frame.height,
            format=container.format.name,
            decoding_times=_has_decoding_times(container, stream),
            version=(status.st_size, status.st_mtime_ns),
            held=(container, stream, held) if is_whole else None,
        )


@contextmanager
def reopened(video: Video, damage: Damage) -> Iterator[Opened]:
    """The file from its first packet."""
    if video.held:
        video.held[1].codec_context.flush_buffers()
        yield video.held
    else:
        with open_video(video.path) as (container, stream):
            yield container, stream, demux(container, stream, damage)


def frames(video: Video, start: float, end: float, damage: Damage) -> Generator[Timed[Picture], None, None]:
    """The frames of [start, end) that decode, in the decoder's order."""
    # With a new decoder: a used one may remember settings from later in the file.
    return _span(replace(video, held=None), start, end, damage, decode)


def stamps(video: Video, start: float, end: float, damage: Damage) -> Iterator[Timed[bool]]:
    """The times that `frames` gives if each packet holds a frame, and which are keyframes."""
    video = replace(video, held=None) if start else video
    # A recording that begins between keyframes has packets before its first frame.
    return dropwhile(lambda item: item.time < -TOLERANCE, _span(video, start, end, damage, _in_showing_order))


def can_skip(video: Video) -> bool:
    """Whether decoding can begin midway. All of a GIF's frames build on one another."""
    return video.format != "gif"


Convert = Callable[[InputContainer, VideoStream, Iterable[Timed[av.Packet]], Damage], Iterator[Timed[T]]]


def _span(
    video: Video, start: float, end: float, damage: Damage, convert: Convert[T]
) -> Generator[Timed[T], None, None]:
    # A skip can land after its target, or in a part that a truncated file has lost. Each further try
    # starts earlier, and the last one reads from the beginning.
    margin = 0.0
    while True:
        skipping = start - margin > 1 and can_skip(video)
        with reopened(video, damage) as (container, stream, packets):
            if skipping:
                packets = _skip(video, container, stream, packets, video.origin + start - margin)
            items = (
                item._replace(time=item.time - video.origin)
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
    """Each item lasts until the next. One from before `start` counts if it is still on show well after it."""
    previous = None
    inside = False
    for item in items:
        beyond = item.time >= end - TOLERANCE
        if previous and inside:
            yield previous._replace(duration=min(item.time, end) - previous.time)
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
) -> Iterator[Timed[av.Packet]]:
    """The packets from a keyframe near `stamp`: by seeking where stamps allow it, and else by reading on."""
    if video.format in BARE or (video.format in JOINABLE and not _has_one_clock(video)):
        packets = dropwhile(lambda packet: packet.time < stamp - TOLERANCE, packets)
    else:
        try:
            container.seek(int((stamp + TOLERANCE) / _tick(stream)), stream=stream)
        except (av.FFmpegError, OverflowError):
            return iter(())
    return dropwhile(lambda packet: not packet.content.is_keyframe, packets)


def _packets(container: InputContainer) -> Iterator[av.Packet]:
    # PyAV can raise IndexError after the last packet, if a stream has appeared since the file was opened.
    with suppress(IndexError):
        yield from (packet for packet in container.demux() if packet.size)


def demux(container: InputContainer, stream: VideoStream, damage: Damage) -> Iterator[Timed[av.Packet]]:
    """Packets in the file's order, on a clock that does not jump."""
    tick, interval = _tick(stream), _interval(stream)
    decoding_times = _has_decoding_times(container, stream)
    joinable = container.format.name in JOINABLE
    offset = 0
    last_dts = None
    time = -interval
    reached = -inf
    try:
        for packet in _packets(container):
            if packet.pts is not None and packet.time_base:
                scale = packet.time_base.numerator / packet.time_base.denominator
                reached = max(reached, (packet.pts + (packet.duration or 0)) * scale)
            if packet.stream_index != stream.index:
                continue
            if joinable and packet.dts is not None:
                if last_dts is not None and not 0 <= (packet.dts - last_dts) * tick <= LONGEST_GAP:
                    offset += last_dts + round(interval / tick) - packet.dts
                last_dts = packet.dts
            if offset and packet.pts is not None:
                packet.pts += offset
            stamp = packet.dts if decoding_times or packet.pts is None else packet.pts
            time = time + interval if stamp is None else stamp * tick
            # At a join, packets are marked as corrupt although nothing is missing.
            damage.errors += packet.is_corrupt and not joinable
            yield Timed(time, (packet.duration or 0) * tick or interval, packet)
    except av.FFmpegError:
        damage.errors += 1
    damage.errors += ends_abruptly(container)
    stated = stated_end(container, stream)
    if stated and reached > -inf and stated - reached > 2.5 * interval + 0.1:
        damage.missing_seconds = stated - reached


def decode(
    container: InputContainer, stream: VideoStream, packets: Iterable[Timed[av.Packet]], damage: Damage
) -> Iterator[Timed[Picture]]:
    codec = stream.codec_context
    tick, interval = _tick(stream), _interval(stream)
    decoding_times = _has_decoding_times(container, stream)
    # The container's aspect ratio overrides the codec's, but only the codec's follows a change midway.
    override = stream.sample_aspect_ratio if stream.sample_aspect_ratio != codec.sample_aspect_ratio else None
    waiting: deque[float] = deque(maxlen=REORDER_DEPTH + 1)
    time = -interval
    for packet in chain(packets, [None]):
        if packet:
            waiting.append(packet.time)
        try:
            decoded = codec.decode(packet.content if packet else None)
        except av.FFmpegError:
            check_size(codec.width, codec.height)
            damage.errors += 1
            continue
        # The k-th frame out takes the time of the k-th packet in, but some packets give no frame.
        while decoded and len(waiting) > len(decoded) + codec.reorder_depth:
            waiting.popleft()
        for frame in decoded:
            check_size(frame.width, frame.height)
            damage.errors += frame.is_corrupt
            if (decoding_times or frame.pts is None) and waiting:
                time = waiting.popleft()
            else:
                time = time + interval if frame.pts is None else frame.pts * tick
            picture = Picture(frame, float(override or codec.sample_aspect_ratio or 1))
            yield Timed(time, (frame.duration or 0) * tick or interval, picture)


def _in_showing_order(
    container: InputContainer, stream: VideoStream, packets: Iterable[Timed[av.Packet]], damage: Damage
) -> Iterator[Timed[bool]]:
    waiting: list[Timed[bool]] = []
    for packet in packets:
        # An MP4 that was trimmed without re-encoding keeps frames that are decoded but not shown.
        if not packet.content.is_discard:
            waiting.append(Timed(packet.time, packet.duration, packet.content.is_keyframe))
            waiting.sort()
        if len(waiting) > REORDER_DEPTH:
            yield waiting.pop(0)
    yield from waiting


@lru_cache(maxsize=256)
def _has_one_clock(video: Video) -> bool:
    with open_video(video.path) as (container, stream), suppress(av.FFmpegError):
        tick, last = _tick(stream), None
        for packet in _packets(container):
            if packet.stream_index == stream.index and packet.dts is not None:
                if last is not None and not 0 <= (packet.dts - last) * tick <= LONGEST_GAP:
                    return False
                last = packet.dts
    return True


def _has_decoding_times(container: InputContainer, stream: VideoStream) -> bool:
    return container.format.name in ("avi", "asf") and stream.codec_context.has_b_frames


def _tick(stream: VideoStream) -> float:
    return float(stream.time_base or 1)


def _interval(stream: VideoStream) -> float:
    return float(1 / (stream.average_rate or stream.guessed_rate or 25))
