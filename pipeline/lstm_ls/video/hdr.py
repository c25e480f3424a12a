"""Tone-map HDR frames, HLG or PQ as ITU-R BT.2100 defines them, to ordinary BT.709 pictures.

FFmpeg applies a table that is computed here. PyAV's build lacks `zscale`, which `tonemap` relies on, and the
scaler's own conversion takes seconds to set up for each file, and then clips highlights or dims the picture.
"""

from functools import cache

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from lstm_ls.video.filters import filter_graph

# By their numbers in ITU-T H.273.
PQ, HLG = 16, 18
BT709, P3 = 1, 12
# From linear light in these primaries. HDR that names none of them is in BT.2020.
TO_BT709 = {
    BT709: np.eye(3),
    P3: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),
}
FROM_BT2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])

WHITE = 203  # nits: a white sheet of paper, by ITU-R BT.2408
KNEE = 0.5  # light up to this share of WHITE is kept, and all that is brighter is compressed into the rest
GAMMA = 2.4
LEVEL = 7  # of the Hald table, which has LEVEL ** 2 steps for each channel


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (PQ, HLG)


def tone_mapped(
    frame: av.VideoFrame, reformatter: VideoReformatter, size: tuple[int, int] | None = None
) -> np.ndarray:
    """Return an HDR frame as 8-bit RGB, if need be shrunk to (width, height) `size`."""
    width, height = size or (frame.width, frame.height)
    # Packed, since `haldclut` swaps red and blue in a planar table.
    signal = reformatter.reformat(frame, width, height, "rgb48le", interpolation="AREA", threads=1)
    table = _table(frame.color_trc, frame.color_primaries)
    signal.pts = table.pts = 0
    graph = filter_graph("haldclut", "interp=tetrahedral", signal, table)
    graph.vpush(signal, at=0)
    graph.vpush(table, at=1)
    graph.vpush(None)
    return (np.asarray(graph.vpull().to_ndarray(), np.uint16) >> 8).astype(np.uint8)


@cache
def _table(transfer: int, primaries: int) -> av.VideoFrame:
    steps = np.linspace(0, 1, LEVEL**2)
    signal = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], -1)  # red changes fastest
    nits = _pq_nits(signal) if transfer == PQ else _hlg_nits(signal)
    light = (nits @ TO_BT709.get(primaries, FROM_BT2020).T).clip(0) / WHITE
    # The three channels are scaled alike, which keeps the hue.
    brightest = light.max(-1, keepdims=True).clip(KNEE)
    excess = (brightest - KNEE) / (1 - KNEE)
    light *= (KNEE + (1 - KNEE) * excess / (1 + excess)) / brightest
    pixels = np.rint(light ** (1 / GAMMA) * 65535).astype(np.uint16)
    return av.VideoFrame.from_ndarray(pixels.reshape(LEVEL**3, LEVEL**3, 3), "rgb48le")


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    power = signal ** (1 / 78.84375)
    nits: np.ndarray = 10_000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (
        8192 / 1305
    )
    return nits


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    """Return what the reference display, of 1,000 nits, shows."""
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, upper)
    nits: np.ndarray = 1000 * scene * (scene @ np.array([0.2627, 0.678, 0.0593]))[..., None] ** 0.2
    return nits
