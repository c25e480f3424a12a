"""Put joined recordings on one clock, as FFmpeg does when it plays them.

MPEG files can be joined end to end, and a recorder can pause. The time stamps then restart or leap. Each
recording's picture is moved to follow the one before, and its sound is moved by as much.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from math import inf
from typing import NamedTuple

import av

JOINABLE = ("mpegts", "mpeg")
LONGEST_GAP = 10  # seconds; a shorter leap is played as a pause
SKEW = 1.0  # seconds by which a file may store its sound before or after the picture that goes with it
SOUND_GAP = 0.1  # seconds between two packets that show that the sound does not simply go on


class Mark(NamedTuple):
    """A packet of the picture, such as the first of a further recording."""

    position: int  # in the file, in bytes
    time: float  # once it is moved
    offset: float  # seconds that are added to its recording's time stamps


def moved_picture(
    packets: Iterable[av.Packet], tick: float, interval: float, offset: int = 0
) -> Iterator[tuple[av.Packet, int]]:
    """Yield the picture's packets, each with its `pts` moved, and with the ticks that it was moved by."""
    last, step = None, round(interval / tick)
    for packet, following in pairwise(chain(packets, [None])):
        assert packet is not None
        if packet.dts is not None:
            if last is not None and is_jump((packet.dts - last) * tick):
                offset += last + step - packet.dts
            last = packet.dts
            # The demuxer guesses a missing `pts` from the next packet, even if that is on another clock.
            stamps = packet.pts, None if following is None else following.dts
            if all(stamp is not None and is_jump((stamp - last) * tick) for stamp in stamps):
                packet.pts = last + step
        if offset and packet.pts is not None:
            packet.pts += offset
        yield packet, offset


def moved_sound(packets: Iterable[av.Packet], picture: int, joins: Sequence[Mark]) -> Iterator[av.Packet]:
    """Yield the packets that are not of the stream `picture`, each moved with its own recording's picture."""
    positions, shown = [join.position for join in joins], None
    recordings, current = [Mark(0, -inf, 0), *joins], 0
    clocks = defaultdict[int, _SoundClock](lambda: _SoundClock(recordings))
    for packet in packets:
        tick = float(packet.time_base or 1)
        if packet.stream_index == picture:
            current = current if packet.pos is None else bisect_right(positions, packet.pos)
            shown = shown if packet.dts is None else packet.dts * tick + recordings[current].offset
        elif packet.pts is None:
            yield packet
        else:
            stamp, length = packet.pts * tick, (packet.duration or 0) * tick
            if (time := clocks[packet.stream_index].time(stamp, length, current, shown)) is not None:
                packet.pts = packet.dts = round(time / tick)
                yield packet


class _SoundClock:
    """Follows one track from recording to recording. It may reach a join before or after the picture."""

    def __init__(self, recordings: Sequence[Mark]) -> None:
        self._recordings, self._own = recordings, 0
        self._due_stamp = self._due_time = inf  # where the last packet ended

    def time(self, stamp: float, length: float, current: int, shown: float | None) -> float | None:
        """Return a packet's time, given the recording and the time that the picture has reached.

        None is for sound that outlasts its picture, and would hide the start of the next recording's.
        """
        self._own = self._recording(stamp, current)
        time = stamp + self._recordings[self._own].offset
        if shown is not None and abs(time - shown) > LONGEST_GAP:  # the sound's clock alone has jumped
            time = shown if self._due_time == inf else self._due_time
        self._due_stamp, self._due_time = stamp + length, time + length
        end = self._next().time
        return None if time >= end and (shown or 0) < end + 2 * SKEW else time

    def _recording(self, stamp: float, current: int) -> int:
        gap = stamp - self._due_stamp
        if current > self._own:
            # Sound that simply goes on follows the picture only over a slight jump, or a stray stamp.
            shift = self._recordings[current].offset - self._recordings[self._own].offset
            return current if abs(gap) > SOUND_GAP or abs(shift) <= SKEW else self._own
        starts_next = abs(stamp + self._next().offset - self._next().time) <= SKEW
        return self._own + (starts_next and gap > -inf and is_jump(gap + SOUND_GAP))

    def _next(self) -> Mark:
        return self._recordings[self._own + 1] if self._own + 1 < len(self._recordings) else Mark(0, inf, 0)


def is_jump(seconds: float) -> bool:
    return not 0 <= seconds <= LONGEST_GAP
