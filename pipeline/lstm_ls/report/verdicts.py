"""Whether a difference is real, in words. The report and `lstm-ls compare` both use these."""

from collections.abc import Iterable

from lstm_ls.scoring.statistics import Interval

REAL_GAIN, REAL_LOSS = "real gain", "real loss"
NOISE, EQUAL = "may be noise", "no difference"
ONE_SEED, AMONG_MANY = "one seed", "many rows"  # why a gain or a loss is unproven


def verdict(difference: Interval, widened: Interval, covers_seeds: bool) -> str:
    """Return what a paired 95% interval supports, such as "real gain" or "unproven loss: one seed".

    `widened` is the same interval, corrected for the number of comparisons.
    """
    if not any(round(number, 1) for number in difference):
        return EQUAL
    if not _excludes_zero(difference):
        return NOISE
    is_gain = difference.value > 0
    if not _excludes_zero(widened):
        doubt = AMONG_MANY
    elif not covers_seeds:
        doubt = ONE_SEED
    else:
        return REAL_GAIN if is_gain else REAL_LOSS
    return f"unproven {'gain' if is_gain else 'loss'}: {doubt}"


def meanings(verdicts: Iterable[str], comparisons: int) -> list[str]:
    """Return a sentence or two on each kind of verdict among these."""
    widened = f", even when it is widened for {comparisons} comparisons" * (comparisons > 1)
    known = {
        "real": (
            f"“Real”: the interval excludes zero{widened}. "
            "The interval allows for variation between clips and between seeds."
        ),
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
