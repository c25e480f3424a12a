"""Each clip's scores, and the 95% interval over clips and seeds that every table and command shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lstm_ls.data.sources import source_of

RESAMPLES = 2000
FEWEST_SOURCES = 3
METRICS = ("bleu4", "cider")  # those whose intervals a study shows
# The columns of a clip's statistics, which are its `parts` of a set's scores: CIDEr, then BLEU's counts.
CIDER, LENGTH, REFERENCE_LENGTH, GUESSED, CORRECT = 0, 1, 2, slice(3, 7), slice(7, 11)
# These two follow, METEOR only where it is scored. Validation during training computes neither.
ROUGE, METEOR = 11, 12


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ClipScores:
    clips: Sequence[str]
    parts: np.ndarray  # (seeds, clips, columns)
    is_trained: bool = True  # or else every seed would write the same captions

    @cached_property
    def sources(self) -> np.ndarray:
        """For each clip, the number of the video that it was cut from, as its name shows.

        With too few such videos to resample, each clip counts as one.
        """
        names = [source_of(clip) for clip in self.clips]
        return np.unique(names if len(set(names)) >= FEWEST_SOURCES else self.clips, return_inverse=True)[1]

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        """Each metric's scores, (seeds, samples): of the set itself, then of each bootstrap resample.

        Clips of one video are alike, so they are drawn together. Equal sets of clips get equal resamples,
        which pairs them.
        """
        count = int(self.sources.max()) + 1
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        return corpus_scores(self.parts, np.vstack([np.ones(count), draws])[:, self.sources])


def own_scores(parts: np.ndarray) -> dict[str, np.ndarray]:
    """Return each clip's own score in each metric. Its CIDEr has the whole set's n-gram weights."""
    columns = {"meteor": METEOR, "rouge_l": ROUGE, "cider": CIDER}
    return _bleu(parts) | {name: parts[..., at] for name, at in columns.items() if at < parts.shape[-1]}


def corpus_scores(parts: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Return each metric's scores, (seeds, samples). `weights`, (samples, clips), counts a sample's clips."""
    found = own_scores(weights @ parts)
    found.pop("meteor", None)  # a set's is not the mean of its clips'
    return {name: one if name.startswith("bleu") else one / weights.sum(1) for name, one in found.items()}


def intervals(
    ours: ClipScores, control: ClipScores | None = None, comparisons: int = 1
) -> dict[str, Interval]:
    """Return 95% intervals over clips and seeds, of the mean score or its paired difference from a control.

    METEOR has none. Nor has a single clip, or a control with other clips, whose CIDEr weights differ.
    Several `comparisons` widen them by Bonferroni's correction, so that all hold together.
    """
    if len(ours.clips) < 2 or (control and sorted(control.clips) != sorted(ours.clips)):
        return {}
    sides, found = [ours, control] if control else [ours], {}
    for metric, scores in ours.resampled.items():
        samples = scores.mean(0) - (control.resampled[metric].mean(0) if control else 0)
        of_seeds = _seed_variances(sides, metric)
        value, low, high = _interval(samples, int(ours.sources.max()) + 1, of_seeds, comparisons)
        if not control:
            low, high = max(low, 0.0), min(high, 1000.0 if metric == "cider" else 100.0)
        found[metric] = Interval(value, low, high)
    return found


def covers_seeds(*sides: ClipScores) -> bool:
    """Return whether an interval allows for retraining: a side has several seeds, or none is trained."""
    return any(len(side.parts) > 1 for side in sides) or not any(side.is_trained for side in sides)


def _seed_variances(sides: Sequence[ClipScores], metric: str) -> list[tuple[float, int]]:
    """Return the variance that the choice of seeds adds, as terms with their degrees of freedom.

    A side that was trained once is assumed to vary as much as the side with several seeds.
    """
    by_seed = [side.resampled[metric][:, 0] for side in sides if side.is_trained]
    single = sum(len(scores) == 1 for scores in by_seed)
    return [
        (float(scores.var(ddof=1)) * (1 / len(scores) + single), len(scores) - 1)
        for scores in by_seed
        if len(scores) > 1
    ]


def _interval(
    samples: np.ndarray, sources: int, of_seeds: Sequence[tuple[float, int]], comparisons: int
) -> Interval:
    """Return the bootstrap's percentile interval over clips, widened by the seeds' variance and Student's t.

    The degrees of freedom are Welch and Satterthwaite's. Resampling a few seeds would understate their
    variance, as the bootstrap does that of the clips, by (sources - 1) / sources.
    """
    from scipy.special import ndtri, stdtrit

    value, unbiased = float(samples[0]), sources / (sources - 1)
    terms = [(float(samples[1:].var()) * unbiased, sources - 1), *of_seeds]
    if (variance := sum(term for term, _ in terms)) < 1e-12:
        return Interval(value, value, value)
    freedom = variance**2 / sum(term**2 / degrees for term, degrees in terms)
    # A standard error below the value and one above it keep the bootstrap's skew.
    of_clips = (np.percentile(samples[1:], [2.5, 97.5]) - value) / ndtri(0.975)
    errors = np.sqrt(of_clips**2 * unbiased + sum(term for term, _ in of_seeds))
    below, above = (stdtrit(freedom, 1 - 0.025 / comparisons) * errors).tolist()
    return Interval(value, value - below, value + above)


def _bleu(counts: np.ndarray) -> dict[str, np.ndarray]:
    # The small numbers are pycocoevalcap's.
    products = ((counts[..., CORRECT] + 1e-15) / (counts[..., GUESSED] + 1e-9)).cumprod(-1)
    shortfall = (counts[..., REFERENCE_LENGTH] + 1e-9) / (counts[..., LENGTH] + 1e-15)
    penalty = np.exp(np.minimum(0, 1 - shortfall))
    return {f"bleu{n}": 100 * (products[..., n - 1] ** (1 / n) * penalty) for n in range(1, 5)}
