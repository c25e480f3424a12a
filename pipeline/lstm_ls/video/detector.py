"""Find PySceneDetect's cuts faster, by showing it only the frames that may start a shot."""

from collections import deque
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from scenedetect import FrameTimecode
from scenedetect.detectors import AdaptiveDetector, ContentDetector

# Its defaults. A change is the mean difference in hue, saturation and value from the frame before.
CONTENT_CHANGE, ADAPTIVE_CHANGE, ADAPTIVE_RATIO = 27.0, 15.0, 3.0
NEIGHBOURS = 2  # on either side; `adaptive` takes the ratio of a change to the mean of theirs
NEARLY = 0.999  # the detector rounds differently


def cuts_in(images: Iterable[np.ndarray], detector: str, threshold: float | None) -> Iterator[int]:
    """Yield the numbers of the BGR images that start a shot."""
    if detector == "content":
        least, ratio, reach = threshold or CONTENT_CHANGE, 0.0, 0
        finder = ContentDetector(least, min_scene_len=0)
    else:
        least, ratio, reach = ADAPTIVE_CHANGE, threshold or ADAPTIVE_RATIO, NEIGHBOURS
        finder = AdaptiveDetector(ratio, min_scene_len=0, window_width=reach, min_content_val=least)
    # All that its decision on the middle one of these changes depends on.
    changes, unseen = deque[float](maxlen=2 * reach + 1), deque[tuple[int, np.ndarray]](maxlen=2 * reach + 2)
    before = None
    for number, image in enumerate(images):
        hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
        changes.append(0 if before is None else cv2.norm(hsv, before, cv2.NORM_L1) / hsv.size)
        unseen.append((number, image))
        before = hsv
        if len(changes) <= 2 * reach:
            continue
        usual = (sum(changes) - changes[reach]) / max(1, 2 * reach)
        if changes[reach] >= NEARLY * max(least, ratio * usual):
            # Only their order matters to the detector, so a variable frame rate does not.
            found = [finder.process_frame(FrameTimecode(one, 25.0), pixels) for one, pixels in unseen]
            yield from (cut.frame_num for cut in found[-1])
            unseen.clear()


def strictness_of(detector: str, threshold: float | None) -> float:
    """Return the ratio of a threshold to the detector's default."""
    return threshold / (CONTENT_CHANGE if detector == "content" else ADAPTIVE_RATIO) if threshold else 1.0
