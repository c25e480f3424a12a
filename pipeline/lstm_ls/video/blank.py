"""Tell a blank picture, which is one plain colour, from one that is only dark or nearly empty."""

import cv2
import numpy as np

DETAIL_SIZE = 960, 540  # at which stars and small text still show
EVEN = 12  # of 255: the most by which the parts of a blank thumbnail differ
SPECK, NOISE = 24, 8  # a detail differs from the plain colour by more levels, and more mean deviations
BAR = 12  # of 255: black bars are no brighter
BLACK = 24  # of 255: nor is a blank picture that counts as black
LEAST_PICTURE = 0.3  # share of the frame that lies between its bars


def plain_part(thumbnail: np.ndarray) -> tuple[float, float] | None:
    """Return the shares of the height and the width that each black bar takes, if all else is one colour."""
    height, width = thumbnail.shape[:2]
    if not _is_even(thumbnail[height // 3 : -height // 3, width * 3 // 8 : -width * 3 // 8]):
        return None  # most frames, and quickly
    if _is_even(thumbnail):
        return 0, 0
    left, top, across, down = cv2.boundingRect(
        (cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY) > BAR).astype(np.uint8)
    )
    is_centred = abs(2 * left + across - width) <= 2 and abs(2 * top + down - height) <= 2
    if not is_centred or across * down < LEAST_PICTURE * width * height:
        return None
    top, left = top + 3, left + 3  # past the bars' blurred edges
    return (top / height, left / width) if _is_even(thumbnail[top:-top, left:-left]) else None


def has_detail(image: np.ndarray, bars: tuple[float, float]) -> bool:
    """Return whether anything between the bars of a plain BGR image stands out from its noise."""
    height, width = image.shape[:2]
    top, left = round(bars[0] * height), round(bars[1] * width)
    grey = cv2.cvtColor(image[top : height - top, left : width - left], cv2.COLOR_BGR2GRAY)
    deviations = cv2.absdiff(grey, np.full_like(grey, round(cv2.mean(grey)[0])))
    return bool(deviations.max() > max(SPECK, NOISE * cv2.mean(deviations)[0]))


def _is_even(pixels: np.ndarray) -> bool:
    return all(np.ptp(pixels[..., channel]) <= EVEN for channel in range(3))
