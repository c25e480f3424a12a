"""Estimate how long a first run takes. docs/results.md has the measurements."""

from collections.abc import Mapping
from typing import NamedTuple

MOST_USEFUL_CORES = 8


class Cost(NamedTuple):
    """The core-seconds that a run takes: once, and for each clip."""

    once: float
    a_clip: float
    a_training_clip: float
    a_test_clip: float


TUNED = Cost(400, 5, 2.2, 1.4)


def duration(splits: Mapping[str, int], cores: int) -> str:
    """Return about how long `tuned` takes, from the number of clips in each split."""
    counts = 1, sum(splits.values()), splits.get("train", 0), splits.get("test", 0)
    work = sum(cost * count for cost, count in zip(TUNED, counts, strict=True))
    minutes = 5 * max(1, round(work / min(cores, MOST_USEFUL_CORES) / 300))
    return f"{minutes} minutes" if minutes < 100 else f"{minutes / 60:.0f} hours"
