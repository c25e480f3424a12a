"""Small moving shots, transitions between them, and the scenes that are found in a file."""

import cv2
import numpy as np

from lstm_ls.config.load import load_config
from lstm_ls.video.boundaries import boundaries
from lstm_ls.video.decoding import probe
from lstm_ls.video.requests import Span
from lstm_ls.video.scenes import duration_of, scenes_of, shots_of, windows

SETTINGS = load_config({}).scenes


def take(seed, count, speed=0.1):
    """A pan over a picture of its own, at `speed` pixels a frame."""
    random, size = np.random.default_rng(seed), (64 + 200, 48)
    colours = cv2.resize(random.uniform(40, 215, (3, 8, 3)), size, interpolation=cv2.INTER_CUBIC)
    detail = cv2.resize(random.uniform(-40, 40, (16, 88)), size, interpolation=cv2.INTER_CUBIC)
    wide = (colours + detail[..., None]).clip(0, 255).astype(np.uint8)
    return np.stack([cv2.getRectSubPix(wide, (64, 48), (31.5 + speed * n, 23.5)) for n in range(count)])


def dissolve(first, second, count, weights=None):
    """Overlap two shots by `count` frames. `weights` gives the second one's share from the progress."""
    progress = (np.arange(1, count + 1) / (count + 1))[:, None, None, None]
    share = weights(progress) if weights else progress
    blended = first[-count:] * (1.0 - share) + second[:count] * share
    return np.concatenate([first[:-count], blended.astype(np.uint8), second[count:]])


def scenes(path, window=120, **changes):
    settings, duration = SETTINGS.model_copy(update=changes), duration_of(probe(Span(path)))
    spans = (Span(path, *one) for one in windows(0, duration, window))
    found = [one for span in spans for one in boundaries(span, settings.detector, settings.threshold)]
    return scenes_of(shots_of(found, duration), duration, settings)
