"""Find the joins of an MPEG file. A large one is sampled, and read only where its time stamps disagree."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from lstm_ls.video.clock import LONGEST_GAP, SKEW, Mark, is_jump, moved_picture
from lstm_ls.video.streams import interval_of, own_packets, tick_of

MOST_READ_BYTES = 32 << 20  # a larger file is skimmed, which can miss a step back of a few seconds
# Seconds that are read after the start and after a join. Two samples could miss a shorter recording.
STEADY = 2 * LONGEST_GAP
HOPS = (6, 3, 1.5)  # seconds from one sample to the next; a shorter hop is tried if the longer one fails
SHORTEST_HOP, LONGEST_HOP = 1, LONGEST_GAP - 1  # seconds by which the samples' stamps may differ
MOST_UNSTAMPED = 100  # packets that are searched for a sample
SETTLED = 2 * SKEW  # seconds after a join, by which the sound has passed it too


class Timeline(NamedTuple):
    joins: tuple[Mark, ...] = ()  # where each further recording starts
    seek_points: tuple[Mark, ...] = ()  # a few seconds apart, if there are joins


class _Sample(NamedTuple):
    position: int  # in bytes
    stamp: float  # in seconds, on its recording's own clock


def read_timeline(container: InputContainer, stream: VideoStream) -> Timeline:
    """Return a newly opened file's joins, and places from which it can be read."""
    tick, is_large = tick_of(stream), (container.size or 0) > MOST_READ_BYTES
    packets = _skimmed(container, stream) if is_large else own_packets(container, stream)
    joins, points = list[Mark](), list[Mark]()
    position, before, latest = 0, 0, None
    with suppress(av.FFmpegError):
        for packet, offset in moved_picture(packets, tick, interval_of(stream)):
            position = position if packet.pos is None else packet.pos
            stamp = (packet.dts or 0) + offset if packet.pts is None else packet.pts
            mark = Mark(position, stamp * tick, offset * tick)
            if offset != before:
                joins.append(latest := mark)
            elif _is_stamped(packet) and (latest is None or mark.time - latest.time >= SETTLED):
                points.append(latest := mark)
            before = offset
    return Timeline(tuple(joins), tuple(points)) if joins else Timeline()


def _skimmed(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """Yield all the picture's packets near a join, and elsewhere one for every few seconds."""
    packets = own_packets(container, stream)
    while steady := (yield from _until_steady(packets, stream)):
        before, last = steady
        waiting = None
        while (packet := _hop(container, stream, before, last)) is not None:
            if waiting is not None:  # the last sample is read again, with what follows it
                yield waiting
            before, last, waiting = last, _sample_of(packet, stream), packet
        packets = own_packets(container, stream, last.position)


def _until_steady(
    packets: Iterator[av.Packet], stream: VideoStream
) -> Generator[av.Packet, None, tuple[_Sample, _Sample] | None]:
    """Yield packets until the clock has run for `STEADY` seconds, and return both ends of that stretch."""
    first = last = None
    for packet in packets:
        yield packet
        if _is_stamped(packet):
            sample = _sample_of(packet, stream)
            if first is None or last is None or is_jump(sample.stamp - last.stamp):
                first = sample
            if (last := sample).stamp - first.stamp >= STEADY:
                return first, last
    return None


def _hop(container: InputContainer, stream: VideoStream, before: _Sample, last: _Sample) -> av.Packet | None:
    """Return a packet some seconds after `last`, if its time stamp agrees with the bit rate until there."""
    rate = (last.position - before.position) / (last.stamp - before.stamp)
    for seconds in HOPS:
        container.seek(last.position + int(seconds * rate), unsupported_byte_offset=True)
        # The first packet may be only a part of a frame.
        packet = next(filter(_is_stamped, islice(own_packets(container, stream), 1, MOST_UNSTAMPED)), None)
        if (
            packet is not None
            and SHORTEST_HOP <= _sample_of(packet, stream).stamp - last.stamp <= LONGEST_HOP
        ):
            return packet
    return None


def _is_stamped(packet: av.Packet) -> bool:
    return packet.pos is not None and packet.dts is not None


def _sample_of(packet: av.Packet, stream: VideoStream) -> _Sample:
    return _Sample(packet.pos or 0, (packet.dts or 0) * tick_of(stream))
