"""Decode all the sound tracks of a span, aligned with its picture."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from lstm_ls.video import clock, reader, streams
from lstm_ls.video.container import description, open_video

LEAD = 1.0  # seconds that are decoded before the start, since a codec needs to settle
SLACK = 0.05  # seconds by which rounded time stamps may differ from the count of samples
NOT_SPEAKERS = ("NONE", "UNK", "UNSD", "USR", "AMBI")  # how FFmpeg's names of such channels begin
ALTERNATIVES = Disposition.comment | Disposition.visual_impaired | Disposition.hearing_impaired


@dataclass
class Track:
    """A track, or one channel of a track whose channels are not meant for loudspeakers."""

    # Whether a player offers it in place of the main track: it is a commentary, or in another language.
    is_alternative: bool
    length: int = 0
    blocks: list[tuple[int, np.ndarray]] = field(default_factory=list)  # each with its first sample's number

    def samples(self) -> np.ndarray:
        """Return float32 of shape (1 or 2, length), with silence in any gap."""
        found = np.zeros((max(len(block) for _, block in self.blocks), self.length), np.float32)
        for position, block in self.blocks:
            found[:, position : position + block.shape[1]] = block
        return found


def read_tracks(video: reader.Video, start: float, end: float, rate: int) -> list[Track]:
    """Return the tracks that have samples in [start, end), the main one first."""
    first, wanted = video.origin + start, np.rint((end - start) * rate)
    found: dict[tuple[int, int], Track] = {}
    with open_video(video.path) as (container, picture), suppress(av.FFmpegError):
        sources = _sound_streams(container, picture)
        order = {one.index: number for number, one in enumerate(sources)}
        unfinished = {one.index: _Decoder(one, rate) for one in sources}
        for packet in _packets(video, container, picture, first - LEAD) if sources else ():
            if (decoder := unfinished.get(index := packet.stream_index)) is None:
                continue
            for time, parts in decoder.decode(packet):
                is_alternative = _is_alternative(decoder.stream, sources[0])
                position = None if time is None else round((time - first) * rate)
                for number, block in enumerate(parts):
                    track = found.setdefault((order[index], number), Track(is_alternative))
                    if not _add(track, block, position, wanted, SLACK * rate):
                        unfinished.pop(index, None)
            if not unfinished:
                break
    return [found[key] for key in sorted(found) if found[key].blocks]


def _add(track: Track, block: np.ndarray, position: int | None, wanted: float, slack: float) -> bool:
    """Add the part of a block that is new and wanted, and return whether more can follow."""
    if position is None or (track.blocks and abs(position - track.length) <= slack):
        position = track.length
    first, stop = max(position, track.length), int(min(position + block.shape[1], wanted))
    if first < stop:
        track.blocks.append((first, block[:, first - position : stop - position]))
        track.length = stop
    return stop < wanted


class _Decoder:
    def __init__(self, stream: AudioStream, rate: int) -> None:
        self.stream, self._rate = stream, rate
        self._resamplers: dict[object, av.AudioResampler] = {}  # a broadcast changes its channels midway

    def decode(self, packet: av.Packet) -> Iterator[tuple[float | None, list[np.ndarray]]]:
        """Yield each frame's time, with its samples: as mono or stereo, or else as one part a channel."""
        with suppress(av.FFmpegError):  # one damaged packet
            for frame in self.stream.decode(packet):
                kind = frame.format.name, frame.layout.name, frame.rate
                if kind not in self._resamplers:
                    self._resamplers = {kind: self._resampler(frame.layout)}
                for one in self._resamplers[kind].resample(frame):
                    samples = one.to_ndarray().reshape(-1, one.layout.nb_channels).T
                    yield one.time, [samples] if len(samples) <= 2 else list(samples[:, None])

    def _resampler(self, layout: av.AudioLayout) -> av.AudioResampler:
        if layout.nb_channels > 2 and not any(one.name.startswith(NOT_SPEAKERS) for one in layout.channels):
            # Unless asked, FFmpeg does not scale a downmix of floats, which then clips.
            return av.AudioResampler("flt", "stereo", self._rate, options={"rematrix_maxval": "1"}, threads=1)
        return av.AudioResampler("flt", rate=self._rate, threads=1)


def _packets(
    video: reader.Video, container: InputContainer, picture: VideoStream, stamp: float
) -> Iterator[av.Packet]:
    """Yield the packets from about `stamp` on, those of the sound with their times on the picture's clock."""
    joins, point = reader.timeline(video).joins, reader.seek_point(video, stamp)
    if not joins and stamp > (container.start_time or 0) / av.time_base:
        container.seek(int(stamp / streams.tick_of(picture)), stream=picture)
    packets = (
        streams.packets_from(container, picture, point.position) if point else streams.all_packets(container)
    )
    if video.format in clock.JOINABLE:
        packets = clock.moved_sound(packets, picture.index, joins)
    for packet in packets:
        if packet.pts is None or (packet.pts + (packet.duration or 0)) * (packet.time_base or 1) >= stamp:
            yield packet


def _sound_streams(container: InputContainer, picture: VideoStream) -> list[AudioStream]:
    """Return the sound streams that go with the picture, the main one first."""
    found = [one for one in container.streams.audio if one.codec_context is not None]
    if container.format.name == "mpegts":  # a broadcast may hold several programmes
        parts = re.split(r"(?m)^ +(?:No )?Program\b", description(container))
        programmes = [set(map(int, re.findall(r"(?m)^ +Stream #0:(\d+)", part))) for part in parts]
        own = {index for one in programmes if picture.index in one for index in one}
        found = [one for one in found if one.index in own]
    return sorted(found, key=lambda one: not one.disposition & Disposition.default)


def _is_alternative(stream: AudioStream, main: AudioStream) -> bool:
    languages = {stream.language, main.language} - {None, "und"}
    return stream.index != main.index and (len(languages) > 1 or bool(stream.disposition & ALTERNATIVES))
