"""Clips with a known camera movement, made by moving a window over real footage."""

from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from lstm_ls.storage.atomic import atomic

WIDTH, HEIGHT, RATE, FRAMES = 320, 240, 25, 50
TRAVEL = (0.15, 0.35)  # the share of the picture that the window leaves out, and so can move over
SUBJECT = (0.25, 0.6)  # of the picture's width and height
SHAKE = 0.008


def read_frames(path: Path) -> np.ndarray:
    """Return a clip's first frames, (frames, height, width, 3)."""
    with av.open(str(path)) as file:
        frames = islice(file.decode(video=0), FRAMES)
        return np.stack([one.to_ndarray(format="rgb24", width=WIDTH, height=HEIGHT) for one in frames])


def write_frames(path: Path, frames: np.ndarray) -> None:
    with atomic(path) as draft, av.open(str(draft), "w", "mp4") as file:
        stream = file.add_stream("libx264", RATE, options={"preset": "ultrafast", "crf": "23"})
        stream.width, stream.height = WIDTH, HEIGHT
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode())


def staged(frames: np.ndarray, subject: np.ndarray | None, seed: int) -> np.ndarray:
    """Return the middle frame as a still backdrop, across which a small copy of another clip may travel."""
    rng, scene = np.random.default_rng(seed), np.repeat(frames[None, len(frames) // 2], FRAMES, 0)
    if subject is not None:
        width, height = (rng.uniform(*SUBJECT, 2) * (WIDTH, HEIGHT)).astype(int)
        ends = rng.uniform(size=(2, 2)) * (WIDTH - width, HEIGHT - height)
        for number, (x, y) in enumerate(np.linspace(ends[0], ends[1], FRAMES).astype(int)):
            picture = subject[number * len(subject) // FRAMES]
            scene[number, y : y + height, x : x + width] = cv2.resize(picture, (width, height))
    return scene


def filmed(frames: np.ndarray, label: str, seed: int) -> np.ndarray:
    """Return the frames through a window that moves as `label` says."""
    rng = np.random.default_rng([seed, 1])
    spare, shown = rng.uniform(*TRAVEL), []
    for frame, time in zip(frames, np.linspace(0, 1, len(frames)), strict=True):
        x = {"pans right": time, "pans left": 1 - time}.get(label, 0.5)
        y = {"tilts down": time, "tilts up": 1 - time}.get(label, 0.5)
        size = 1 - spare * {"zooms in": time, "zooms out": 1 - time}.get(label, 1)
        corner = np.array([x, y]) * (1 - size) + rng.normal(0, SHAKE, 2) * (label == "handheld")
        window = np.column_stack([size * np.eye(2), corner * (WIDTH, HEIGHT)])
        shown.append(
            cv2.warpAffine(frame, window, (WIDTH, HEIGHT), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        )
    return np.stack(shown)
