"""The types of the decoder's requests and answers. Importing this loads neither PyAV nor NumPy."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from lstm_ls.runtime.errors import Failure, UserError

if TYPE_CHECKING:
    import numpy as np

PAST_THE_END = "is past the end of the video"
# Raise it when `excerpt` writes other clips, so that exports and previews are made again.
EXCERPT_VERSION = 3
LARGEST_CLIP_SIDE, HIGHEST_CLIP_RATE = 8192, 240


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
    tone_map: bool = True  # whether HDR is converted to SDR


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


@dataclass(frozen=True)
class ClipFormat:
    """What an excerpt is made to fit. What is not given stays as the span has it."""

    size: tuple[int, int] | None = None  # width and height; the picture is scaled to cover it, and cropped
    rate: Fraction | None = None  # frames are dropped or repeated, so the speed stays
    frames: int | None = None  # the clip ends after these; a span that is too short for them fails
    remove_bars: bool = False

    def __post_init__(self) -> None:
        if self.size and not all(2 <= side <= LARGEST_CLIP_SIDE and side % 2 == 0 for side in self.size):
            raise UserError(
                f"A clip's width and height must be even numbers from 2 to {LARGEST_CLIP_SIDE}, "
                f"not {self.size[0]}x{self.size[1]}."
            )
        if self.rate is not None and not 1 <= self.rate <= HIGHEST_CLIP_RATE:
            raise UserError(
                f"A clip's frame rate must be from 1 to {HIGHEST_CLIP_RATE}, not {float(self.rate):g}."
            )
        if self.frames is not None and self.frames < 1:
            raise UserError(f"A clip must have at least one frame, not {self.frames}.")


@dataclass(frozen=True)
class Timing:
    """A file as an editor's timeline counts it. The time t is frame round((t - first) * rate)."""

    rate: Fraction  # of a file with a variable rate, that at which it moves
    frames: int  # at that rate
    timecode: (
        str | None
    )  # of the first frame, as the file states it: 01:00:00:00, or 01:00:00;00 if drop-frame
    first: float  # see `Probe`
    has_sound: bool = False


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
