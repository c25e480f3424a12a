"""Estimating how long a first run takes on a CPU. docs/results.md has the measurements."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import Failure, counted

JOB_CORES = 8  # the most that one job uses


class Cost(NamedTuple):
    """The core-seconds that a run takes: once, and for each clip."""

    once: float
    a_clip: float
    a_training_clip: float
    a_test_clip: float


TUNED = Cost(150, 7.5, 4, 2.5)
LEAST_TRAINING_SECONDS = 300  # however few the clips and many the cores

# What a collection takes. More cores do not shorten the start-up; the other costs are in core-seconds.
START_UP_SECONDS = 35
SCENES_PER_MINUTE = 11
FINDING_SCENES = 8.5  # for each minute of footage
QUICK_SCENE, CAREFUL_SCENE = 3.8, 12
SELF_TEACHING = 570  # the fine-tuning, after the careful captions
TAUGHT_SCENES = 100  # that get those careful captions, by default

SAMPLE_STEPS = 12  # at most twice as many videos are opened
TIMEOUT = 5  # seconds for each, since the user is waiting


class Footage(NamedTuple):
    """The estimated size of a collection."""

    seconds: float
    scenes: float


class CollectionSeconds(NamedTuple):
    """How long a collection's first run takes with each setting."""

    careful: float
    quick: float
    self_taught: float


def useful_cores(jobs: int = 1) -> int:
    """Return how many of this machine's cores so many parallel jobs can use."""
    return min(usable_cores(), jobs * JOB_CORES)


def training_seconds(splits: Mapping[str, int], cores: int) -> float:
    """Return how long `tuned` takes, from the number of clips in each split."""
    counts = 1, sum(splits.values()), splits.get("train", 0), splits.get("test", 0)
    work = sum(cost * count for cost, count in zip(TUNED, counts, strict=True))
    return max(LEAST_TRAINING_SECONDS, work / cores)


def collection_seconds(footage: Footage, cores: int) -> CollectionSeconds:
    """Return how long the default model takes to split, caption and index this footage."""
    taught = min(footage.scenes, TAUGHT_SCENES)
    self_taught = taught * CAREFUL_SCENE + SELF_TEACHING + (footage.scenes - taught) * QUICK_SCENE
    works = footage.scenes * CAREFUL_SCENE, footage.scenes * QUICK_SCENE, self_taught
    finding = footage.seconds / 60 * FINDING_SCENES
    return CollectionSeconds(*(START_UP_SECONDS + (finding + work) / cores for work in works))


def estimate_footage(folder: Path, sizes: Mapping[str, int]) -> Footage | None:
    """Estimate the footage in files of these sizes by opening a few. Return None if none of those opens.

    Every other file is assumed to have the bit rate of the opened file that is nearest to it in size.
    """
    from lstm_ls.video.clips import probe_clips
    from lstm_ls.video.requests import Span
    from lstm_ls.video.scenes import duration_of

    sizes = {name: size for name, size in sizes.items() if size}
    sample = _sample(sizes)
    probes = probe_clips([Span(folder / name) for name in sample], workers=1, timeout=TIMEOUT)
    opened = dict(zip(sample, map(duration_of, probes), strict=True))
    known = {name: seconds for name, seconds in opened.items() if not isinstance(seconds, Failure)}
    if not known:
        return None
    lengths = list(known.values())
    for size in (size for name, size in sizes.items() if name not in opened):
        _, nearest = min((max(size / sizes[name], sizes[name] / size), name) for name in known)
        lengths.append(size * known[nearest] / sizes[nearest])
    return Footage(sum(lengths), sum(max(1, seconds / 60 * SCENES_PER_MINUTE) for seconds in lengths))


def _sample(sizes: Mapping[str, int]) -> list[str]:
    """Return files spread evenly over the order of size, and over the bytes, so that long films count too."""
    names = sorted(sizes, key=lambda name: (sizes[name], name))
    if len(names) <= 2 * SAMPLE_STEPS:
        return names
    totals = list(accumulate(sizes[name] for name in names))
    shares = [(step + 0.5) / SAMPLE_STEPS for step in range(SAMPLE_STEPS)]
    by_order = {int(share * len(names)) for share in shares}
    by_bytes = {bisect_left(totals, share * totals[-1]) for share in shares}
    return [names[index] for index in sorted(by_order | by_bytes)]


def rounded_time(seconds: float) -> str:
    """Return a time in round figures, such as "35 minutes"."""
    minutes, hours = seconds / 60, seconds / 3600
    if hours >= 72:
        return f"{hours / 24:,.0f} days"
    if minutes >= 100:
        return f"{hours:.0f} hours"
    rounded = 5 * round(minutes / 5) if minutes >= 15 else max(1, round(minutes))
    return counted(rounded, "minute")
