"""Decoding a whole file's chosen frames, without the frames that they do not depend on."""

from collections.abc import Iterable, Iterator

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from lstm_ls.video import reader, streams
from lstm_ls.video.pixels import to_pixels
from lstm_ls.video.reader import Video
from lstm_ls.video.requests import Geometry
from lstm_ls.video.sampling import keyframes_before
from lstm_ls.video.streams import REORDER_DEPTH, Damage, Timed

# Decoding so many pixels takes about 10 ms. For less, it is better to look for damage everywhere.
LEAST_SAVING = 5_000_000

Group = list[Timed[av.Packet]]  # a keyframe's packet, and those before the next


def skipping_pays(video: Video, n: int, chosen: np.ndarray, keyframes: np.ndarray) -> bool:
    wanted = np.unique(chosen)
    starts = keyframes_before(wanted, keyframes)
    needed = sum(last + 1 - start for start, last in dict(zip(starts, wanted, strict=True)).items())
    return bool((n - needed) * video.area >= LEAST_SAVING)


def by_skipping(video: Video, n: int, chosen: np.ndarray, geometry: Geometry) -> np.ndarray | None:
    """The pixels, or None at any sign that the file is not `n` sound packets of one frame each."""
    pixels = np.zeros((*chosen.shape, *geometry.crop, 3), np.uint8)
    reformatter, damage, first = VideoReformatter(), Damage(), 0
    with reader.reopened(video, damage, reuse=True) as (container, stream, packets):
        codec = stream.codec_context
        for group in _groups(packets):
            wanted = set(chosen[(first <= chosen) & (chosen < first + len(group))].tolist())
            if wanted:
                # A frame that is shown before a wanted one may be stored after it.
                reorders, aspect = codec.has_b_frames, codec.sample_aspect_ratio
                fed = group[: max(wanted) - first + 1 + (REORDER_DEPTH if reorders else 0)]
                count = 0
                for count, frame in enumerate(streams.decode(container, stream, fed, damage), start=1):
                    if count == 1 and not frame.content.frame.key_frame:
                        return None  # this group leans on the one before
                    if (number := first + count - 1) in wanted:
                        pixels[chosen == number] = to_pixels(frame.content, video.turn, geometry, reformatter)
                is_unchanged = (codec.has_b_frames, codec.sample_aspect_ratio) == (reorders, aspect)
                if count != len(fed) or not is_unchanged or damage != Damage():
                    return None
                codec.flush_buffers()
            first += len(group)
    return pixels if first == n and damage == Damage() else None


def _groups(packets: Iterable[Timed[av.Packet]]) -> Iterator[Group]:
    group: Group = []
    for packet in packets:
        if group and packet.content.is_keyframe:
            yield group
            group = []
        group.append(packet)
    yield group
