"""Frames with a known movement of the camera, or of a subject."""

import cv2
import numpy as np

WIDTH, HEIGHT, FRAMES = 128, 96, 25


def texture(seed, width=2 * WIDTH, height=2 * HEIGHT):
    blobs = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return cv2.resize(blobs, (width, height), interpolation=cv2.INTER_CUBIC)


def camera_frames(label, seed=0, travel=0.3):
    """A window that moves over a still picture as `label` says."""
    rng, picture, frames = np.random.default_rng(seed), texture(seed), []
    for time in np.linspace(0, 1, FRAMES):
        x = {"pans right": time, "pans left": 1 - time}.get(label, 0.5)
        y = {"tilts down": time, "tilts up": 1 - time}.get(label, 0.5)
        size = 1 - travel * {"zooms in": time, "zooms out": 1 - time}.get(label, 1)
        corner = np.array([x, y]) * (1 - size) + rng.normal(0, 0.006, 2) * (label == "handheld")
        window = np.column_stack([2 * size * np.eye(2), corner * picture.shape[1::-1]])
        frames.append(
            cv2.warpAffine(picture, window, (WIDTH, HEIGHT), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        )
    return np.stack(frames)


def with_subject(frames, size=(48, 40), seed=1):
    """The frames with a patch that travels from left to right."""
    frames, patch = frames.copy(), texture(seed, *size)
    for frame, left in zip(frames, np.linspace(0, WIDTH - size[0], len(frames)).astype(int), strict=True):
        frame[10 : 10 + size[1], left : left + size[0]] = patch
    return frames
