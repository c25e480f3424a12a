"""Read an open stream's packets and frames, each with its time on the file's own clock."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, dropwhile
from math import inf
from typing import Generic, NamedTuple, TypeVar

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from lstm_ls.video.aperture import hidden_margins
from lstm_ls.video.clock import JOINABLE, Mark, moved_picture
from lstm_ls.video.container import check_size, ends_abruptly, stated_end
from lstm_ls.video.pixels import Picture

# No codec lets a frame wait for more than this many others.
REORDER_DEPTH = 16
# Read before a byte position, since the demuxer guesses time stamps from the frames that it has seen.
LEAD_BYTES = 256 << 10

T = TypeVar("T")


class Timed(NamedTuple, Generic[T]):
    time: float
    duration: float
    content: T


@dataclass
class Damage:
    """The damage that was found while a file was read."""

    errors: int = 0
    missing_seconds: float = 0


def demux(
    container: InputContainer, stream: VideoStream, damage: Damage, start: Mark | None = None
) -> Iterator[Timed[av.Packet]]:
    """Yield the packets in the file's order, with times that do not jump where files were joined.

    `start` is a seek point of a joined file.
    """
    tick, interval = tick_of(stream), interval_of(stream)
    decoding_times = has_decoding_times(container, stream)
    joinable = container.format.name in JOINABLE
    ticks = {one.index: float(one.time_base) for one in container.streams if one.time_base}
    own = stream.index
    packets = all_packets(container)
    if joinable:
        position, offset = (start.position, round(start.offset / tick)) if start else (None, 0)
        moved = moved_picture(own_packets(container, stream, position), tick, interval, offset)
        packets = (packet for packet, _ in moved)
    time = -interval
    reached = -inf
    try:
        for packet in packets:
            if packet.pts is not None and (scale := ticks.get(packet.stream_index)):
                reached = max(reached, (packet.pts + (packet.duration or 0)) * scale)
            if packet.stream_index != own:
                continue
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
    tick, interval = tick_of(stream), interval_of(stream)
    decoding_times = has_decoding_times(container, stream)
    # The container's aspect ratio overrides the codec's, but only the codec's follows a change midway.
    override = stream.sample_aspect_ratio if stream.sample_aspect_ratio != codec.sample_aspect_ratio else None
    margins = hidden_margins(container, stream)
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
            picture = Picture(frame, float(override or codec.sample_aspect_ratio or 1), margins)
            yield Timed(time, (frame.duration or 0) * tick or interval, picture)


def in_showing_order(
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


def has_decoding_times(container: InputContainer, stream: VideoStream) -> bool:
    return container.format.name in ("avi", "asf") and stream.codec_context.has_b_frames


def tick_of(stream: VideoStream) -> float:
    return float(stream.time_base or 1)


def interval_of(stream: VideoStream) -> float:
    return float(1 / (stream.average_rate or stream.guessed_rate or 25))


def own_packets(
    container: InputContainer, stream: VideoStream, position: int | None = None
) -> Iterator[av.Packet]:
    """Yield the stream's packets, from the next one or from that at a byte `position`."""
    packets = all_packets(container) if position is None else packets_from(container, stream, position)
    return (packet for packet in packets if packet.stream_index == stream.index)


def packets_from(container: InputContainer, stream: VideoStream, position: int) -> Iterator[av.Packet]:
    """Yield all the packets of an MPEG file, starting with the stream's packet at a byte position."""
    container.seek(max(0, position - LEAD_BYTES), unsupported_byte_offset=True)
    yield from dropwhile(
        lambda one: one.stream_index != stream.index or one.pos is None or one.pos < position,
        all_packets(container),
    )


def all_packets(container: InputContainer) -> Iterator[av.Packet]:
    # PyAV can raise IndexError after the last packet, if a stream has appeared since the file was opened.
    with suppress(IndexError):
        yield from (packet for packet in container.demux() if packet.size)
