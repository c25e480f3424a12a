"""Tell a new slide from a page that has only gained a line or scrolled."""

import cv2
import numpy as np

INK = 5  # of 255: the difference that counts as ink on the paper, or as a change
REPLACED = 0.25  # share of each page's ink that changes, at least; a template's stays
MOST_CHANGED = 0.7  # share of the picture; a change of light takes more
SCROLLED = 0.15  # share of the squared difference that is left, at most, once a page is moved back


def is_new_page(first: np.ndarray, second: np.ndarray, strictness: float) -> bool:
    """Return whether much of the ink differs between two grey pictures, on paper that stays the same."""
    changed = cv2.absdiff(first, second) > INK
    inks = [cv2.absdiff(page, cv2.medianBlur(page, 9)) > INK for page in (first, second)]
    is_replaced = all((ink & changed).sum() > REPLACED * strictness * ink.sum() for ink in inks)
    return is_replaced and changed.mean() < MOST_CHANGED and not _has_scrolled(first, second, changed)


def _has_scrolled(first: np.ndarray, second: np.ndarray, changed: np.ndarray) -> bool:
    """Return whether one shift, in steps of half a pixel, explains the part that changed."""
    height, width = first.shape
    before, after, mask = (
        cv2.resize(cv2.GaussianBlur(one.astype(np.float32), (1, 3), 0), (2 * width, 2 * height))
        for one in (first, second, changed)
    )
    padded = cv2.copyMakeBorder(before, height, height, width // 4, width // 4, cv2.BORDER_REPLICATE)
    errors = cv2.matchTemplate(padded, after, cv2.TM_SQDIFF, mask=mask)
    return bool(errors.min() < SCROLLED * errors[height, width // 4])
