"""Checking that two programs found the same scenes, and gave them like captions and vectors."""

from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from benchmarks.harness import require

# We refuse some of PySceneDetect's cuts, find others, and divide long shots.
LEAST_COUNT_RATIO, LEAST_PAIRED = 0.75, 0.5
NEAR = 0.2  # seconds by which the starts, and the ends, of one scene may differ
# Rounding tips some close choices of a word, and careful captions also depend on the samples that are drawn.
LEAST_SAME_START = {"quick": 0.6, "careful": 0.4}
LEAST_COSINE = 0.95


class Scene(NamedTuple):
    video: str
    start: float
    end: float
    caption: str
    vector: np.ndarray | None = None  # of unit length


def require_agreement(ours: Sequence[Scene], theirs: Sequence[Scene], effort: str) -> dict[str, float]:
    """Require that two lists of scenes agree, and return how well they do."""
    fewer, more = sorted((len(ours), len(theirs)))
    require(fewer and fewer >= LEAST_COUNT_RATIO * more, f"there are {len(ours)} and {len(theirs)} scenes")
    pairs = [(a, b) for a in ours for b in theirs if _is_same_scene(a, b)]
    require(len(pairs) >= LEAST_PAIRED * more, f"only {len(pairs)} of {more} scenes have the same times")
    captions = [(a.caption, b.caption) for a, b in pairs]
    found = {"same_times": len(pairs) / more, "same_start": same_start(*zip(*captions, strict=True))}
    require(found["same_start"] >= LEAST_SAME_START[effort], f"the captions differ: {captions[:20]}")
    if cosines := [
        float(a.vector @ b.vector) for a, b in pairs if not (a.vector is None or b.vector is None)
    ]:
        found["median_cosine"] = median(cosines)
        require(median(cosines) >= LEAST_COSINE, f"the vectors' median cosine is {median(cosines):.3f}")
    return found


def same_start(first: Sequence[str], second: Sequence[str]) -> float:
    """Return the share of captions whose first two words are equal. Ours end at their likeliest word."""
    return fmean(a.lower().split()[:2] == b.lower().split()[:2] for a, b in zip(first, second, strict=True))


def _is_same_scene(a: Scene, b: Scene) -> bool:
    return a.video == b.video and abs(a.start - b.start) <= NEAR and abs(a.end - b.end) <= NEAR
