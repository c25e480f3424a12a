"""Find the black bars around a picture: a letterbox, a pillarbox or both."""

import numpy as np

Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the frame
WHOLE: Box = (0, 0, 1, 1)

# Of 255.
BLACK = 24  # a bar is no brighter
NOISE = 6  # nor does any of its lines differ by more from its outermost
STEP = 8  # and the picture beside it is brighter by this much, along half of the edge

BLUR = 2  # lines on either side of the edge that scaling and coding may blend
LEAST_AREA = 0.25  # an upright 9:16 picture fills 0.32 of a 16:9 frame; less is a thing in the dark


def inside_bars(frames: np.ndarray) -> Box:
    """Return the part of some (n, height, width, 3) frames that lies within their bars.

    Bars come in pairs, stay black in every frame, and end at a straight, sharp edge. The dark parts of a
    picture do not.
    """
    brightest = frames.max((0, 3)).astype(np.int16)
    height, width = brightest.shape
    rows, columns = _lit(brightest), _lit(brightest.T)
    # Each pair's edge is judged only along the picture, and not along the other pair.
    top, bottom = _bars(brightest[:, columns])
    left, right = _bars(brightest[rows].T)
    box = left / width, top / height, 1 - right / width, 1 - bottom / height
    return box if (box[2] - box[0]) * (box[3] - box[1]) >= LEAST_AREA else WHOLE


def _lit(lines: np.ndarray) -> slice:
    """Return the lines between a pair of dark margins, or all if there is no such pair."""
    first, last = _dark_count(lines), _dark_count(lines[::-1])
    is_pair = first + last < len(lines) and 2 * min(first, last) >= max(first, last)
    return slice(first, len(lines) - last) if is_pair else slice(0, len(lines))


def _bars(lines: np.ndarray) -> tuple[int, int]:
    """Return the thickness of the first bar and of the last, which are both 0 unless both are bars."""
    lit = _lit(lines)
    first, last = _thickness(lines, lit.start), _thickness(lines[::-1], len(lines) - lit.stop)
    return (first, last) if first and last else (0, 0)


def _dark_count(lines: np.ndarray) -> int:
    means = lines.mean(1)
    return int(np.cumprod(means <= min(BLACK, means[0] + NOISE)).sum())


def _thickness(lines: np.ndarray, dark: int) -> int:
    """Return the thickness of the bar that the first `dark` lines make, or 0 if they make none."""
    if not 0 < dark < len(lines) - BLUR:
        return 0
    is_flat = np.median(lines[:dark].mean(1)) - lines[0].mean() <= NOISE / 3
    inner, outer = lines[dark + BLUR], lines[max(0, dark - 1 - BLUR)]
    if not is_flat or np.median(inner - outer) < STEP:
        return 0
    return dark + int(lines[dark].mean() < 0.75 * inner.mean())  # that line is partly bar
