"""What the camera does in a clip, and how much moves in it, from the features of the backbone `motion`."""

from typing import NamedTuple

import numpy as np

STATIC, HANDHELD = "static", "handheld"
# By the column of the features: what the camera does when that of the picture falls, and when it rises.
MOVES = (("pans right", "pans left"), ("tilts down", "tilts up"), ("zooms out", "zooms in"))
LABELS = (STATIC, *(move for pair in MOVES for move in pair), HANDHELD)
MOVING = 6  # the column with the share of the picture that moves
LEAST_TRAVEL = 0.06  # of the picture's width, height or size
LEAST_SHAKE = 0.002  # likewise, in a typical step
LEAST_SHAKES = 4  # steps
ALL_MOVING = 0.75  # of the picture
PURPOSEFUL = 0.4  # the share of all its travel that a camera makes in one direction, unless it is handheld


class Movement(NamedTuple):
    camera: str | None  # one of LABELS, or None where the picture changes too quickly to be followed
    motion: float  # the share of the picture that moves from one sampled frame to the next, on average


def measure_movement(features: np.ndarray) -> Movement:
    """Name the camera's longest move in one direction, or say that it is static or handheld."""
    measured = features * np.abs(features)  # they are stored as signed square roots
    steps, motion = measured[:, : len(MOVES)], round(float(measured[:, MOVING].mean()), 3)
    path = np.vstack([np.zeros(len(MOVES)), steps.cumsum(0)])
    falls, rises = np.maximum.accumulate(path) - path, path - np.minimum.accumulate(path)
    travel = np.column_stack([falls.max(0), rises.max(0)])
    axis, direction = np.unravel_index(travel.argmax(), travel.shape)
    sizes = np.linalg.norm(steps, axis=1)
    if travel.max() >= max(LEAST_TRAVEL, PURPOSEFUL * sizes.sum()):
        return Movement(MOVES[axis][direction], motion)
    if ((sizes == 0) & (measured[:, MOVING] > ALL_MOVING)).mean() > 0.5:
        return Movement(None, motion)
    changes = sizes[measured[:, MOVING] > 0]  # without the frames that a short clip repeats
    is_shaky = len(changes) >= LEAST_SHAKES and np.median(changes) >= LEAST_SHAKE
    return Movement(HANDHELD if is_shaky else STATIC, motion)
