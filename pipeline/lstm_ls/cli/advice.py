"""Estimate how long a first run takes, and suggest what saves time. docs/results.md has the measurements."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

MOST_USEFUL_CORES = 8


class Cost(NamedTuple):
    """The core-seconds that a run takes: once, and for each clip."""

    once: float
    a_clip: float
    a_training_clip: float
    a_test_clip: float


TUNED = Cost(150, 7.5, 4, 2.5)
SELF_TEACHING_SCENES = 400  # from which a self-taught collection takes under two thirds of the time


def duration(splits: Mapping[str, int], cores: int) -> str:
    """Return about how long `tuned` takes, from the number of clips in each split."""
    counts = 1, sum(splits.values()), splits.get("train", 0), splits.get("test", 0)
    work = sum(cost * count for cost, count in zip(TUNED, counts, strict=True))
    minutes = 5 * max(1, round(work / min(cores, MOST_USEFUL_CORES) / 300))
    return f"{minutes} minutes" if minutes < 100 else f"{minutes / 60:.0f} hours"


def self_teaching_advice(videos: Path, files: Mapping[str, tuple[int, int]], config: Path) -> str | None:
    """Suggest `self_taught` if these files, each with its size and time, have enough scenes to gain by it."""
    from lstm_ls.config.load import load_config
    from lstm_ls.data.inventory import Item
    from lstm_ls.workflow.preflight.scene_count import SceneCount

    items = [Item(name, None, None, *status) for name, status in files.items()]
    count = SceneCount(videos, items, load_config({}).scenes)
    # Only the last of these estimates decodes any video.
    if count.most() < SELF_TEACHING_SCENES or (
        count.least() < SELF_TEACHING_SCENES and count.likely() < SELF_TEACHING_SCENES
    ):
        return None
    return (
        f"They seem to have over {SELF_TEACHING_SCENES} scenes. To caption them sooner, "
        f"if less well, set `self_taught: true` in {config}."
    )
