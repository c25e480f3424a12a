"""Measure whether two thumbnails show the same view, whatever has moved and however it is lit."""

import math
from itertools import pairwise, product

import cv2
import numpy as np

from lstm_ls.video.blank import BAR

COLUMNS, ROWS = 4, 3  # of blocks, each of which is looked for in the other picture
REACH = 12, 7  # pixels that a block may have moved, across and down
BLUR = 2.0  # pixels; what is smoother than this is lighting, and the rest is detail
UNCHANGED = 0.25  # share of the mean difference, below which a place has stayed as it was
MOST_UNCHANGED = 0.5  # share of the picture that logos and banners may take
MOST_GAIN = 4.0  # a picture with so much less detail has faded away
SAME_COLOURS = 0.3  # the colour distance within a take is mostly less
NO_DETAIL = 0.1  # of 255
UNRELATED = 0.3  # the usual similarity of two pictures that have nothing in common


def similarity(first: np.ndarray, second: np.ndarray) -> float:
    """Return the correlation of two grey pictures' detail after block matching.

    It is 1 for the same view. A picture that has faded away is unrelated to any other.
    """
    details = _details(first, second)
    least, most = sorted(float(one.std()) for one in details)
    if least <= max(most / MOST_GAIN, NO_DETAIL):
        return UNRELATED
    matches = _matches(details[0], details[1]), _matches(details[1], details[0])
    return float(np.mean([np.average(scores, weights=weights) for scores, _, weights in matches]))


def displacement(first: np.ndarray, second: np.ndarray) -> float:
    """Return how far the typical block moves from one grey picture to the other, in pixels."""
    _, distances, weights = _matches(*_details(first, second))
    return float(np.quantile(distances, 0.5, weights=weights, method="inverted_cdf"))


def colour_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return the distance between two BGR pictures' histograms, over the range of levels that they use."""
    levels = [int(min(first.min(), second.min())), int(max(first.max(), second.max())) + 1]
    histograms = [cv2.calcHist([one], [0, 1, 2], None, [8] * 3, levels * 3) for one in (first, second)]
    return cv2.compareHist(histograms[0], histograms[1], cv2.HISTCMP_BHATTACHARYYA)


def _details(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """Return both pictures without their lighting, and without bars and overlays, which outlast a cut."""
    pictures = [one.astype(np.float32) for one in (first, second)]
    difference = cv2.blur(cv2.absdiff(*pictures), (5, 1))
    unchanged = (difference < UNCHANGED * difference.mean()).astype(np.uint8)
    unchanged = cv2.morphologyEx(unchanged, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    black = np.maximum(first, second) <= BAR
    bars = black.all(0) | black.all(1)[:, None]
    bars[[0, -1]] = bars[:, [0, -1]] = True  # a thin one is blurred into the outermost pixels
    if (unchanged & ~bars).sum() > MOST_UNCHANGED * (~bars).sum():
        unchanged[:] = 0  # it is the scene itself that stayed
    kept = 1 - cv2.dilate(unchanged | bars, np.ones((3, 3), np.uint8)).astype(np.float32)
    share = cv2.GaussianBlur(kept, (0, 0), BLUR) + 1e-6
    return [kept * (one - cv2.GaussianBlur(kept * one, (0, 0), BLUR) / share) for one in pictures]


def _matches(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each block's best correlation, how far away that is, and its weight, which is its detail."""
    (height, width), (across, down) = source.shape, REACH
    rows = pairwise(range(0, height + 1, height // ROWS))
    columns = pairwise(range(0, width + 1, width // COLUMNS))
    found = []
    for (top, bottom), (left, right) in product(rows, columns):
        block, x, y = source[top:bottom, left:right], max(0, left - across), max(0, top - down)
        scores = cv2.matchTemplate(target[y : bottom + down, x : right + across], block, cv2.TM_CCORR_NORMED)
        _, best, _, at = cv2.minMaxLoc(scores)
        found.append((best, math.dist((x + at[0], y + at[1]), (left, top)), cv2.norm(block) + 1e-6))
    correlations, distances, weights = np.transpose(found)
    return correlations, distances, np.minimum(weights, weights.mean())
