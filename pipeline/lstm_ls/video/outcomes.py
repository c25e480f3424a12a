"""What the decoder answers."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Failure:
    """Why a clip cannot be used: a short clause, to which the caller adds the clip's name."""

    reason: str


@dataclass(frozen=True)
class Probe:
    """A span whose first frame decodes, and its length in seconds."""

    duration: float


@dataclass(frozen=True)
class Frames:
    """`pixels` is uint8 RGB of shape (items, length, height, width, 3). `warning` is a short clause."""

    pixels: np.ndarray
    warning: str | None = None
