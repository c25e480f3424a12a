"""The types of the decoder's requests and answers. Importing this loads neither PyAV nor NumPy."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from lstm_ls.runtime.errors import Failure

if TYPE_CHECKING:
    import numpy as np

PAST_THE_END = "is past the end of the video"


@dataclass(frozen=True)
class Span:
    """A video file, or the part of it in [start, end), in seconds as a player counts them."""

    path: Path
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class Sampling:
    """Which frames to take: `count` uniform frames if `length` is 1, else up to `count` runs of them."""

    count: int
    length: int


@dataclass(frozen=True)
class Geometry:
    """How to size frames: resize, then cut `crop` (height, width) from the centre.

    `resize` is a (height, width), or the length of the shorter side with the aspect ratio kept.
    """

    resize: tuple[int, int] | int
    crop: tuple[int, int]
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"]


@dataclass(frozen=True)
class Fit:
    """Keep the whole picture and its aspect ratio, and shrink it to at most `longest` pixels a side."""

    longest: int


@dataclass(frozen=True)
class Probe:
    """The result of probing a span whose first frame decodes. Times are in seconds."""

    duration: float
    first: float = 0  # when the file's picture starts, if that is after its sound does
    # The corrections that this file needs, such as its clean aperture. They are in its features' key.
    corrections: tuple[str, ...] = ()


@dataclass(frozen=True)
class Frames:
    """A span's sampled frames.

    `pixels` is uint8 RGB of shape (items, length, height, width, 3). `warning` is a short clause.
    """

    pixels: "np.ndarray"
    warning: str | None = None
    times: tuple[float, ...] = ()  # of each item, in seconds after the first frame of the span


def timed_out(seconds: float) -> str:
    """Return the `Failure` reason for a clip that reached this time limit."""
    return f"it took more than {seconds:g} s to decode (see decode_timeout)"


def unreadable(error: OSError) -> str:
    """Return the `Failure` reason for a clip whose file the system could not read."""
    is_absent = isinstance(error, FileNotFoundError)
    return "it does not exist" if is_absent else f"it cannot be read ({error.strerror})"


def lies_beyond(span: Span, outcome: Probe | Failure) -> bool:
    """Whether a cut overshoots its video by more than a careless end does."""
    if isinstance(outcome, Failure):
        return PAST_THE_END in outcome.reason
    return span.end is not None and span.end > 1.5 * ((span.start or 0) + outcome.duration) + 2


Blank = Literal["black", "coloured"]


class Boundary(NamedTuple):
    """What lies between two shots: a cut, which has no length, a gradual transition, or a blank picture."""

    start: float
    end: float
    blank: Blank | None = None
