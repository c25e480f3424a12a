"""Turn a decoded frame into RGB pixels: progressive, upright, with square pixels, resized and cropped."""

import math
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from lstm_ls.video.aperture import Margins
from lstm_ls.video.colour import is_unusual, to_rgb
from lstm_ls.video.filters import deinterlaced
from lstm_ls.video.hdr import is_hdr, tone_mapped
from lstm_ls.video.requests import Geometry

Turn = Image.Transpose | None

# By the signs of (a, b, c, d) in the display matrix, which moves (x, y) to (ax + cy, bx + dy).
TURNS = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}
SIDEWAYS = frozenset(turn for signs, turn in TURNS.items() if signs[0] == 0)
# A thin strip of a frame, resized whole, would fill the memory with pixels that the crop discards.
MOST_CROPS = 16


class Picture(NamedTuple):
    frame: av.VideoFrame
    pixel_aspect: float  # a pixel's width over its height
    margins: Margins = ()

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The part that a player shows: left, top, right, bottom. Margins that hide all are ignored."""
        left, right, top, bottom = self.margins or (0, 0, 0, 0)
        width, height = self.frame.width, self.frame.height
        fits = left + right < width and top + bottom < height
        return (left, top, width - right, height - bottom) if fits else (0, 0, width, height)


def read_turn(frame: av.VideoFrame) -> Turn:
    """Return the rotation or mirroring that a player would apply, to the nearest quarter turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    signs = np.sign((a, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0))
    return TURNS.get(tuple(signs.tolist()))


def to_pixels(picture: Picture, turn: Turn, geometry: Geometry, reformatter: VideoReformatter) -> np.ndarray:
    if geometry.tone_map and is_hdr(picture.frame):
        picture = _shrunk(picture, int(np.max(geometry.resize)), reformatter)
    image = _shown(picture, reformatter, tone_map=geometry.tone_map)
    aspect = picture.pixel_aspect
    if turn is not None:
        image = image.transpose(turn)
        aspect = 1 / aspect if turn in SIDEWAYS else aspect
    height, width = _resized(image.height, image.width * aspect, geometry.resize)
    crop_height, crop_width = geometry.crop
    # Rounded as in torchvision, so that backbones get the pixels that they were evaluated with.
    top, left = round((height - crop_height) / 2), round((width - crop_width) / 2)
    box = (left, top, left + crop_width, top + crop_height)
    resample = Image.Resampling[geometry.interpolation.upper()]
    if height * width > MOST_CROPS * crop_height * crop_width and min(top, left) >= 0:
        x, y = image.width / width, image.height / height
        source = (box[0] * x, box[1] * y, min(box[2] * x, image.width), min(box[3] * y, image.height))
        return np.asarray(image.resize((crop_width, crop_height), resample, source))
    return np.asarray(image.resize((width, height), resample).crop(box))


def to_thumbnail(picture: Picture, size: tuple[int, int], reformatter: VideoReformatter) -> np.ndarray:
    """Return a quick BGR thumbnail of (width, height) `size`, ignoring rotation and aspect ratio."""
    if picture.margins or is_unusual(picture.frame):
        return np.asarray(_shown(picture, reformatter).resize(size, Image.Resampling.BOX))[..., ::-1].copy()
    (frame,) = deinterlaced([picture.frame])
    if is_hdr(frame):
        return tone_mapped(frame, reformatter, size)[..., ::-1].copy()
    return reformatter.reformat(frame, *size, "bgr24", interpolation="AREA", threads=1).to_ndarray()


def shown_size(picture: Picture, turn: Turn) -> tuple[int, int]:
    """Return a picture's (height, width) when it is upright and has square pixels."""
    left, top, right, bottom = picture.box
    height, width = bottom - top, round((right - left) * picture.pixel_aspect)
    return (width, height) if turn in SIDEWAYS else (height, width)


def _shown(picture: Picture, reformatter: VideoReformatter, *, tone_map: bool = True) -> Image.Image:
    (frame,) = deinterlaced([picture.frame])
    image = Image.fromarray(to_rgb(frame, reformatter, tone_map=tone_map))
    return image.crop(picture.box) if picture.margins else image


def _shrunk(picture: Picture, least_side: int, reformatter: VideoReformatter) -> Picture:
    """Return a large picture at a fraction of its size, which is much quicker to tone-map."""
    (frame,) = deinterlaced([picture.frame])
    if not picture.margins and (factor := min(frame.width, frame.height) // least_side) > 1:
        size = frame.width // factor, frame.height // factor
        frame = reformatter.reformat(frame, *size, interpolation="AREA", threads=1)
    return picture._replace(frame=frame)


def _resized(height: float, width: float, resize: tuple[int, int] | int) -> tuple[int, int]:
    if not isinstance(resize, int):
        return resize
    if height <= width:
        return resize, int(resize * width / height)
    return int(resize * height / width), resize


def fitted(first: Picture, turn: Turn, most_side: int | None) -> Geometry:
    """Return the geometry that fits a picture within `most_side`, with the even sides of H.264."""
    size = shown_size(first, turn)
    scale = min(1, (most_side or math.inf) / max(size))
    height, width = (max(2, 2 * int(side * scale / 2)) for side in size)
    return Geometry((height, width), (height, width), "bilinear")
