"""Bootstrap intervals over clips, for the two metrics that are made up of each clip's part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
METRICS = ("bleu4", "cider")
# A clip's part: its CIDEr, then BLEU's counts.
CIDER, LENGTH, REFERENCE_LENGTH, GUESSED, CORRECT = 0, 1, 2, slice(3, 7), slice(7, 11)


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ClipScores:
    clips: Sequence[str]
    parts: np.ndarray  # (seeds, clips, 11)

    def of(self, clips: Sequence[str]) -> np.ndarray:
        rows = {clip: row for row, clip in enumerate(self.clips)}
        return self.parts[:, [rows[clip] for clip in clips]]


def corpus_scores(parts: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """(seeds, samples) for each metric, where `weights`, (samples, clips), counts a sample's clips."""
    totals = weights @ parts  # (seeds, samples, 11)
    # The small numbers are pycocoevalcap's.
    precisions = (totals[..., CORRECT] + 1e-15) / (totals[..., GUESSED] + 1e-9)
    shortfall = (totals[..., REFERENCE_LENGTH] + 1e-9) / (totals[..., LENGTH] + 1e-15)
    bleu = precisions.prod(-1) ** 0.25 * np.exp(np.minimum(0, 1 - shortfall))
    return {"bleu4": 100 * bleu, "cider": totals[..., CIDER] / weights.sum(1)}


def intervals(ours: ClipScores, control: ClipScores | None = None) -> dict[str, Interval]:
    """95% intervals of the mean over seeds; with a control, of the difference, if the clips are the same."""
    clips = sorted(ours.clips)
    if control and sorted(control.clips) != clips:
        return {}  # CIDEr's weights would differ too
    draws = np.random.default_rng(0).multinomial(len(clips), np.full(len(clips), 1 / len(clips)), RESAMPLES)
    weights = np.vstack([np.ones(len(clips)), draws])
    scores = corpus_scores(ours.of(clips), weights)
    against = corpus_scores(control.of(clips), weights) if control else None
    found = {}
    for metric in METRICS:
        samples = scores[metric].mean(0) - (against[metric].mean(0) if against else 0)
        found[metric] = Interval(float(samples[0]), *map(float, np.percentile(samples[1:], [2.5, 97.5])))
    return found
