"""Convert a frame to RGB, also from HDR and under the colour matrices that FFmpeg's scaler lacks."""

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from lstm_ls.video.container import Undecodable
from lstm_ls.video.hdr import is_hdr, tone_mapped

# By their numbers in ITU-T H.273.
YCGCO = 8
_BT601 = 6
# The constant-luminance BT.2020 differs from the usual one only in strong colours.
_STAND_INS = {3: 2, YCGCO: _BT601, 10: 9}
_USUAL = (0, 1, 2, 4, 5, 6, 7, 9)
_NAMES = {11: "SMPTE ST 2085", 12: "chroma-derived", 13: "chroma-derived", 14: "ICtCp", 15: "IPT-C2"}


def is_unusual(frame: av.VideoFrame) -> bool:
    return frame.colorspace not in _USUAL


def to_rgb(frame: av.VideoFrame, reformatter: VideoReformatter, *, tone_map: bool = True) -> np.ndarray:
    matrix = frame.colorspace
    frame.colorspace = _STAND_INS.get(matrix, matrix)
    try:
        if matrix == YCGCO:
            return _from_ycgco(frame, reformatter)
        if tone_map and is_hdr(frame):
            return tone_mapped(frame, reformatter)
        return reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
    except av.FFmpegError:
        if not is_unusual(frame):
            raise
        name = _NAMES.get(matrix, f"number {matrix}")
        raise Undecodable(f"its colour matrix, {name}, is not supported; convert it to BT.709") from None
    finally:
        frame.colorspace = matrix


def _from_ycgco(frame: av.VideoFrame, reformatter: VideoReformatter) -> np.ndarray:
    planes = reformatter.reformat(frame, format="yuv444p", dst_color_range=ColorRange.JPEG, threads=1)
    y, green, orange = planes.to_ndarray().astype(np.int16) - np.array([0, 128, 128])[:, None, None]
    return np.stack([y - green + orange, y + green, y - green - orange], -1).clip(0, 255).astype(np.uint8)
