"""Pooling a clip's frames: their mean is the paper's single vector v, and their trend keeps their order."""

from collections.abc import Iterable, Sequence

import numpy as np

from lstm_ls.config.settings import Pool
from lstm_ls.features.clips import Clip
from lstm_ls.features.spec import FeatureSpec


def mean_pool(rows: np.ndarray, settings: Pool, frames: int | None = None) -> np.ndarray:
    """Average (n, features) to (features,) or, with `frames`, over that many equal parts of the clip."""
    rows = rows.astype(np.float64)
    if settings.normalise:
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    if frames is None:
        pooled: np.ndarray = rows.mean(axis=0).astype(np.float32)
    else:
        # How much of each row lies in each part: (frames, n).
        edges = np.arange(frames + 1)[:, None] * len(rows) / frames - np.arange(len(rows))
        pooled = (np.diff(edges.clip(0, 1), axis=0) @ rows * frames / len(rows)).astype(np.float32)
    return pooled


def trend(rows: np.ndarray, settings: Pool) -> np.ndarray:
    """Return the mean of a clip's later half less that of its earlier half. Reversing the clip negates it."""
    earlier, later = mean_pool(rows, settings, 2)
    return np.subtract(later, earlier)


def pool_source(clip: Clip, spec: FeatureSpec, settings: Pool, frames: int | None = None) -> np.ndarray:
    """Return the mean of one backbone's features and, with `order`, their trend after it."""
    rows = clip.features_of(spec)
    mean = mean_pool(rows, settings, frames)
    if not settings.order:
        return mean
    return np.concatenate([mean, np.broadcast_to(trend(rows, settings), mean.shape)], axis=-1)


def pool_clip(
    clip: Clip, specs: Sequence[FeatureSpec], settings: Pool, frames: int | None = None
) -> np.ndarray:
    """Pool each backbone's features of a clip, and concatenate them."""
    return np.concatenate([pool_source(clip, spec, settings, frames) for spec in specs], axis=-1)


def pool_clips(clips: Iterable[Clip], specs: Sequence[FeatureSpec], settings: Pool) -> np.ndarray:
    """Return one vector for each clip, (clips, features)."""
    return np.stack([pool_clip(clip, specs, settings) for clip in clips])
