"""Which experiment suits a data set, and how long it takes. docs/results.md has the measurements."""

from collections.abc import Mapping
from typing import NamedTuple

# `tuned` leads at every size of the learning curve. Beyond this, its features outgrow a laptop's memory.
MOST_TUNED_CLIPS = 10_000
MOST_USEFUL_CORES = 8


class Cost(NamedTuple):
    """In core-seconds."""

    once: float
    a_clip: float
    a_training_clip: float
    a_test_clip: float


COSTS = {"tuned": Cost(400, 5, 2.2, 1.4), "best": Cost(400, 2.4, 1, 0.3)}


def experiment_for(splits: Mapping[str, int]) -> str:
    """From the number of clips in each split."""
    return "tuned" if sum(splits.values()) <= MOST_TUNED_CLIPS else "best"


def duration(experiment: str, splits: Mapping[str, int], cores: int) -> str:
    counts = 1, sum(splits.values()), splits.get("train", 0), splits.get("test", 0)
    work = sum(cost * count for cost, count in zip(COSTS[experiment], counts, strict=True))
    minutes = 5 * max(1, round(work / min(cores, MOST_USEFUL_CORES) / 300))
    return f"{minutes} minutes" if minutes < 100 else f"{minutes / 60:.0f} hours"
