"""Decode a span's sound, aligned with its picture."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.stream import Disposition

from lstm_ls.video import reader
from lstm_ls.video.container import open_video
from lstm_ls.video.requests import Span

LEAD = 1.0  # seconds that are decoded before the start, since a codec needs to settle
SLACK = 0.05  # seconds by which rounded time stamps may differ from the count of samples


def sound(span: Span, rate: int) -> np.ndarray:
    """Return a span's sound as mono float32. It is short if the sound ends early, or empty if none."""
    with reader.described(span.path) as video:
        origin = video.origin
    found = blocks(span.path, origin + (span.start or 0), origin + (span.end or np.inf), rate, "mono")
    return np.concatenate([np.zeros(0, np.float32), *(block[0] for block in found)])


def blocks(
    path: Path, first: float, last: float, rate: int, layout: str
) -> Generator[np.ndarray, None, None]:
    """Yield consecutive (channels, samples) blocks between two time stamps, with silence in any gap."""
    count, wanted, is_placed = 0, (last - first) * rate, False
    for frame in _frames(path, first, rate, layout):
        block: np.ndarray = frame.to_ndarray()
        gap = 0 if frame.time is None else round((frame.time - first) * rate) - count
        if is_placed and abs(gap) <= SLACK * rate:
            gap = 0
        if count + gap >= wanted:
            return
        block = np.pad(block, ((0, 0), (gap, 0))) if gap > 0 else block[:, -gap:]
        if (block := block[:, : int(min(wanted - count, block.shape[1]))]).size:
            count, is_placed = count + block.shape[1], True
            yield block


def _frames(path: Path, first: float, rate: int, layout: str) -> Iterator[av.AudioFrame]:
    with open_video(path) as (container, picture), suppress(av.FFmpegError, IndexError):
        tracks = [one for one in container.streams.audio if one.codec_context is not None]
        if not tracks:
            return
        track = min(tracks, key=lambda one: not one.disposition & Disposition.default)
        if first - LEAD > (container.start_time or 0) / av.time_base:
            container.seek(int((first - LEAD) / (picture.time_base or 1)), stream=picture)
        resamplers: dict[object, av.AudioResampler] = {}  # a broadcast changes its channels midway
        for packet in container.demux(track):
            with suppress(av.FFmpegError):  # one damaged packet
                for frame in packet.decode():
                    kind = frame.format.name, frame.layout.name, frame.rate
                    if kind not in resamplers:
                        resamplers = {kind: av.AudioResampler("fltp", layout, rate)}
                    yield from resamplers[kind].resample(frame)
