"""What can be asked of the decoder. Importing this loads neither PyAV nor NumPy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Span:
    """A video file, or the part of it in [start, end), in seconds from its first frame."""

    path: Path
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class Sampling:
    """With `length` 1, exactly `count` uniform frames; else up to `count` uniform runs of `length` frames."""

    count: int
    length: int


@dataclass(frozen=True)
class Geometry:
    """Resize, then cut `crop` (height, width) from the centre.

    `resize` is a (height, width), or the length of the shorter side with the aspect ratio kept.
    """

    resize: tuple[int, int] | int
    crop: tuple[int, int]
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"]
