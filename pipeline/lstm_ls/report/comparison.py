"""What tables and reports are made of: systems, with their scores on the same clips."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from statistics import fmean
from typing import Any

from lstm_ls.config.experiment import Experiment
from lstm_ls.data.tokens import tokenize
from lstm_ls.report.verdicts import REAL_GAIN, verdict
from lstm_ls.scoring.statistics import CIDER, METRICS, ClipScores, Interval, covers_seeds, intervals

METRIC_NAMES = {
    **{f"bleu{n}": f"BLEU@{n}" for n in range(1, 5)},
    **{"meteor": "METEOR", "rouge_l": "ROUGE-L", "cider": "CIDEr"},
}


@dataclass(frozen=True)
class System:
    name: str
    seed_scores: Sequence[Mapping[str, float]]
    clip_scores: ClipScores
    shown_seed: int  # the position among the seeds of the best on validation
    captions: Mapping[str, str]  # of that seed
    memorised: float  # the share of them that are training captions, word for word
    trainings: Sequence[Mapping[str, Any]]  # training.json of each seed and fold
    published: Mapping[str, float]
    training_clips: int = 0  # 0 for a model that is not trained
    warnings: Sequence[str] = ()
    settings: Experiment | None = None
    caveats: Sequence[str] = ()  # those of the comparison's that are about this system
    best_seed: int = 0  # the seed at `shown_seed`

    def by_seed(self, metric: str) -> list[float]:
        return [scores[metric] for scores in self.seed_scores]

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        return _shown(intervals(self.clip_scores))

    @cached_property
    def ciders(self) -> dict[str, float]:
        """The CIDEr of each clip's shown caption."""
        return dict(
            zip(self.clip_scores.clips, self.clip_scores.parts[self.shown_seed, :, CIDER], strict=True)
        )

    @property
    def empty(self) -> float:
        return sum(not tokenize(caption) for caption in self.captions.values()) / len(self.captions)

    @property
    def repeated(self) -> float:
        """The share of clips whose caption is also another's."""
        return sum(count for count in Counter(self.captions.values()).values() if count > 1) / len(
            self.captions
        )


@dataclass(frozen=True)
class Comparison:
    title: str
    scored_on: str  # such as "204 test clips"
    systems: Sequence[System]
    control: System
    incomparable: Sequence[str]  # why the published figures do not compare with these
    notes: Sequence[str]
    varies_clips: bool = False  # whether it is a learning curve
    caveats: Sequence[str] = ()  # of the data and the study's design
    baselines: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # `reference` in metrics.json
    data: str = ""  # the data set and its sizes
    finished: datetime | None = None
    settings: Mapping[str, str] = field(default_factory=dict)  # the data set's and the scorer's

    @property
    def metrics(self) -> list[str]:
        return list(self.systems[0].seed_scores[0])

    @cached_property
    def warnings(self) -> list[str]:
        """The systems' warnings, each once. One that not all have starts with its systems' names."""
        whose: dict[str, list[str]] = {}
        for system in self.systems:
            for text in system.warnings:
                whose.setdefault(text, []).append(system.name)
        return [
            text if len(names) == len(self.systems) else f"{'; '.join(names)}: {text}"
            for text, names in whose.items()
        ]

    @cached_property
    def differences(self) -> dict[str, dict[str, Interval]]:
        """The paired differences from the control, by system and metric."""
        others = (system for system in self.systems if system is not self.control)
        return {one.name: _shown(intervals(one.clip_scores, self.control.clip_scores)) for one in others}

    @cached_property
    def verdicts(self) -> dict[str, dict[str, str]]:
        """Whether each of the `differences` is real, in words."""
        others = (system for system in self.systems if system is not self.control)
        return {system.name: self._verdicts(system, self.control) for system in others}

    @cached_property
    def winners(self) -> dict[str, str]:
        """The name of the system with a real gain over every other, for each metric that has one."""
        found = {}
        for metric in METRICS if len(self.systems) > 1 else ():
            top = max(self.systems, key=lambda system: fmean(system.by_seed(metric)))
            others = (other for other in self.systems if other is not top)
            if all(self._verdicts(top, other).get(metric) == REAL_GAIN for other in others):
                found[metric] = top.name
        return found

    def _verdicts(self, system: System, other: System) -> dict[str, str]:
        sides = system.clip_scores, other.clip_scores
        widened, found = intervals(*sides, len(self.systems) - 1), _shown(intervals(*sides))
        return {metric: verdict(one, widened[metric], covers_seeds(*sides)) for metric, one in found.items()}


def _shown(found: Mapping[str, Interval]) -> dict[str, Interval]:
    return {metric: found[metric] for metric in METRICS if metric in found}
