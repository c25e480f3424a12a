"""Whether a difference is real, in words. The report and `lstm-ls compare` both use these."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lstm_ls.scoring.statistics import ClipScores, Interval

REAL_GAIN, REAL_LOSS = "real gain", "real loss"
NOISE, EQUAL = "may be noise", "no difference"
ONE_SEED, AMONG_MANY = "one seed", "many rows"  # why a gain or a loss is unproven


class Design(NamedTuple):
    """What a verdict depends on, besides the interval."""

    clips: Sequence[str]
    seeds: Sequence[int]  # how many each trained side has
    covers_seeds: bool
    comparisons: int  # how many rows are compared with the same control


def verdict(difference: Interval, design: Design) -> str:
    """Return what a paired 95% interval supports, such as "real gain" or "unproven loss: one seed"."""
    if not any(round(number, 1) for number in difference):
        return EQUAL
    if not _excludes_zero(difference):
        return NOISE
    is_gain = difference.value > 0
    if not _excludes_zero(_widened(difference, design)):
        doubt = AMONG_MANY
    elif not design.covers_seeds:
        doubt = ONE_SEED
    else:
        return REAL_GAIN if is_gain else REAL_LOSS
    return f"unproven {'gain' if is_gain else 'loss'}: {doubt}"


def meanings(verdicts: Iterable[str], comparisons: int) -> list[str]:
    """Return a sentence or two on each kind of verdict among these."""
    widened = f", even when it is widened for {comparisons} comparisons" * (comparisons > 1)
    known = {
        "real": f"“Real”: the interval excludes zero{widened}. It allows for other clips and other seeds.",
        NOISE: "“May be noise”: the interval includes zero. That does not show that the two are equal.",
        ONE_SEED: (
            "“One seed”: the choice of clips does not explain the difference, but the luck of one training "
            "might. Train several seeds."
        ),
        AMONG_MANY: (
            f"“Many rows”: the interval excludes zero, but not when it is widened for {comparisons} "
            "comparisons, of which one may stand out by chance. More clips or seeds would settle it."
        ),
    }
    said = " ".join(verdicts)
    return [meaning for words, meaning in known.items() if words in said]


def _excludes_zero(interval: Interval) -> bool:
    """Return whether the interval excludes zero as it is printed."""
    return round(interval.low, 1) > 0 or round(interval.high, 1) < 0


def _widened(interval: Interval, design: Design) -> Interval:
    """Return the interval with Bonferroni's correction, so that all the comparisons share the 5% risk.

    Welch's degrees of freedom are at least those of the smallest sample, of source videos or of seeds.
    Taking those can only make it too wide.
    """
    from scipy.special import stdtrit

    sources = int(ClipScores(design.clips, np.empty(0)).sources.max()) + 1
    freedom = min(size - 1 for size in (sources, *design.seeds) if size > 1)
    factor = float(stdtrit(freedom, 1 - 0.025 / design.comparisons) / stdtrit(freedom, 0.975))
    value, low, high = interval
    return Interval(value, value - factor * (value - low), value + factor * (high - value))
