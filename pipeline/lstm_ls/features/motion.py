"""The backbone `motion`: how the camera and the subjects move from each sampled frame to the next.

It measures optical flow, so it needs neither weights nor torch.
"""

from itertools import pairwise

import cv2
import numpy as np

GRID = 3  # cells on each side, for the subjects' movement
PATCH = 8  # pixels on each side of a patch, which has one vote on the camera's movement
LEAST_TEXTURE = 4e-5  # the smaller eigenvalue of a patch's gradients; flow means nothing on a flatter one
MOST_MISMATCH = 10  # from 0 to 255, between a patch and the place to which its flow leads
LEAST_PATCHES = 12  # that must agree on the camera's movement
LEAST_EXTENT = 0.6  # of the width or height that those span, or they are a subject on a plain background
TOLERANCE, RELATIVE_TOLERANCE = 0.3, 0.2  # pixels, and a share of the usual speed, within which they agree
STILL_SHARE = 0.25  # if so many patches stand still, they are the background, however large the subject is
LEAST_CHANGE = 6  # from 0 to 255; a pixel that changes less shows only noise


def motion_features(pixels: np.ndarray) -> np.ndarray:
    """Map uint8 RGB (frames, 1, height, width, 3) to float32 (frames - 1, features).

    A row starts with the background's shift right and down, in widths and heights, and its growth. Then come
    their sizes, the share of the picture that moves, and each grid cell's own shift with its size. All are
    signed square roots, so that slow movement counts too.
    """
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(1)
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in pixels[:, 0]]
    rows = np.stack([_step(before, after, estimator) for before, after in pairwise(greys)])
    features: np.ndarray = np.sign(rows) * np.sqrt(np.abs(rows))
    return features.astype(np.float32)


def _step(before: np.ndarray, after: np.ndarray, estimator: cv2.DISOpticalFlow) -> np.ndarray:
    flow = estimator.calc(before, after, np.empty(0, np.float32))  # with no flow to start from
    size = np.array(before.shape[::-1], np.float32)
    pixels = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
    places = pixels - (size - 1) / 2
    mismatch = cv2.absdiff(before, cv2.remap(after, pixels + flow, None, cv2.INTER_LINEAR))
    is_matched = cv2.blur(mismatch, (PATCH, PATCH)) <= MOST_MISMATCH
    centres = np.s_[PATCH // 2 :: PATCH, PATCH // 2 :: PATCH]
    votes = (is_matched & (cv2.cornerMinEigenVal(before, PATCH) > LEAST_TEXTURE))[centres]
    transform = _background_transform(places[centres][votes], flow[centres][votes], size)
    camera = np.array([*transform[:, 2] / size, np.log(np.hypot(*transform[:, 0]))])

    has_changed = cv2.absdiff(cv2.blur(before, (3, 3)), cv2.blur(after, (3, 3))) >= LEAST_CHANGE
    moves = has_changed & (cv2.magnitude(*cv2.split(flow)) > TOLERANCE)
    own = (places + flow - cv2.transform(places, transform)) * has_changed[..., None] / size
    cells = cv2.resize(np.dstack([own, np.abs(own)]), (GRID, GRID), interpolation=cv2.INTER_AREA)
    return np.concatenate([camera, np.abs(camera), [moves.mean()], cells.ravel()])


def _background_transform(places: np.ndarray, shifts: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return the shift, turn and growth that most patches agree on, (2, 3), or else the identity."""
    if len(places) < LEAST_PATCHES:  # as across a cut
        return np.eye(2, 3)
    speeds = np.linalg.norm(shifts, axis=1)
    tolerance = max(TOLERANCE, RELATIVE_TOLERANCE * float(np.median(speeds)))
    transform, agree = cv2.estimateAffinePartial2D(places, places + shifts, ransacReprojThreshold=tolerance)
    is_still = (speeds < TOLERANCE / 2) & (agree[:, 0] == 0)
    if agree.sum() < LEAST_PATCHES or is_still.mean() >= STILL_SHARE:
        return np.eye(2, 3)
    is_wide = (np.ptp(places[agree[:, 0] == 1], axis=0) >= LEAST_EXTENT * size).any()
    return transform if is_wide else np.eye(2, 3)
