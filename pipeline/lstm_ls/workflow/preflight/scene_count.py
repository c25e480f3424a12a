"""Estimate how many scenes some videos have, from a sample of them, before a run has looked at any."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from lstm_ls.config.project import Scenes
from lstm_ls.data.inventory import Item
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.clips import ask_of_clips, probe_clips
from lstm_ls.video.requests import Span
from lstm_ls.video.scenes import duration_of, scenes_of, shots_of

SAMPLED_VIDEOS = 16
SAMPLED_SECONDS = 30  # from the middle of each, in which cuts are counted
CAUTION = 0.5  # a whole video is taken to have this part of its sample's rate of cuts
TIMEOUT = 20  # seconds for each, since the user is waiting


class SceneCount:
    """Estimates from a sample that is spread evenly over the videos' sizes. A broken video has no scenes."""

    def __init__(self, folder: Path, videos: Sequence[Item], settings: Scenes) -> None:
        self._settings = settings
        self._files = [folder / item.video for item in sorted(videos, key=lambda one: (one.size, one.video))]
        steps = range(SAMPLED_VIDEOS if videos else 0)
        self._sample = sorted({step * (len(videos) - 1) // (SAMPLED_VIDEOS - 1) for step in steps})

    def least(self) -> int:
        """Return the number if there are no cuts, so that only `scenes.longest` divides the videos."""
        return self._total(self._uncut)

    def most(self) -> int:
        """Return the number if there is a cut every second."""
        return self.least() + self._total({index: int(seconds) for index, seconds in self._durations.items()})

    def likely(self) -> int:
        """Return a low estimate that counts cuts. It decodes a part of each sampled video."""
        return self._total(self._uncut | self._cut)

    def _total(self, counts: Mapping[int, int]) -> int:
        """Sum over all videos. One between two sampled ones counts as whichever of them has fewer scenes."""
        return sum(counts.values()) + sum(
            (last - first - 1) * min(counts.get(first, 0), counts.get(last, 0))
            for first, last in pairwise(self._sample)
        )

    @cached_property
    def _durations(self) -> dict[int, float]:
        spans = [Span(self._files[index]) for index in self._sample]
        found = zip(
            self._sample, map(duration_of, probe_clips(spans, workers=1, timeout=TIMEOUT)), strict=True
        )
        return {index: seconds for index, seconds in found if not isinstance(seconds, Failure)}

    @cached_property
    def _uncut(self) -> dict[int, int]:
        return {
            index: len(scenes_of([(0.0, seconds)], seconds, self._settings))
            for index, seconds in self._durations.items()
        }

    @cached_property
    def _cut(self) -> dict[int, int]:
        if not self._settings.detector:
            return {}
        spans = [
            Span(self._files[index], max(0, seconds - SAMPLED_SECONDS) / 2, (seconds + SAMPLED_SECONDS) / 2)
            for index, seconds in self._durations.items()
        ]
        detector = self._settings.detector, self._settings.threshold
        found = ask_of_clips("boundaries", spans, *detector, workers=min(usable_cores(), 8), timeout=TIMEOUT)
        undivided, counts = self._settings.model_copy(update={"longest": None}), {}
        for (index, seconds), between in zip(self._durations.items(), found, strict=True):
            if not isinstance(between, Failure):
                cuts = len(scenes_of(shots_of(between, seconds), seconds, undivided)) - 1
                counts[index] = max(
                    self._uncut[index], 1 + int(cuts * max(1, CAUTION * seconds / SAMPLED_SECONDS))
                )
        return counts
