"""Optical flow, drawn as images that a 2-D backbone can read."""

import cv2
import numpy as np

# A shift of a sixteenth of the frame's width between two frames takes the whole range.
FULL_SHIFT = 1 / 16


def flow_images(pairs: np.ndarray) -> np.ndarray:
    """Draw the flow within pairs of frames: x and y around 128, and the speed, as three channels.

    Both are uint8: (n, 2, height, width, 3) -> (n, 1, height, width, 3).
    """
    images = []
    for pair in pairs:
        before, after = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in pair)
        flow = np.zeros((*before.shape, 2), np.float32)
        cv2.calcOpticalFlowFarneback(
            before,
            after,
            flow,
            pyr_scale=0.5,
            levels=3,
            winsize=15,
            iterations=3,
            poly_n=5,
            poly_sigma=1.2,
            flags=0,
        )
        flow /= FULL_SHIFT * before.shape[1]
        images.append(np.dstack([128 + 127 * flow, 255 * np.linalg.norm(flow, axis=2)]))
    return np.stack(images).round().clip(0, 255).astype(np.uint8)[:, None]
