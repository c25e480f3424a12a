"""Estimating a stage's time left from the speed of its jobs. Without enough evidence, there is no estimate.

A job's speed is measured over the recent half of its progress bar, which leaves out loading and warming up.
A job with no measured speed is compared only with other shards of the same step, because the steps of one
stage, such as two backbones, may differ a hundredfold in cost.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from statistics import geometric_mean, quantiles
from typing import NamedTuple

from lstm_ls.runtime.progress import Reading

LEAST_SECONDS, LEAST_ITEMS = 5.0, 5  # over which a speed must be measured
LEAST_SHARDS = 2  # from which a step's other shards are estimated; one alone may have been mostly cached
MOST_SPREAD = 2.0  # the ratio of the highest plausible estimate to the lowest


class ShardSize(NamedTuple):
    """Three measures of a shard, none of them zero. A job's time may be proportional to any of them."""

    jobs: int = 1
    files: int = 1
    bytes: int = 1


class Status(Enum):
    WAITING = auto()
    RUNNING = auto()
    FINISHED = auto()


@dataclass(eq=False)
class JobProgress:
    """One job's running time, and the recent readings of its progress bar."""

    rule: str
    step: str = ""  # the same for jobs that differ only in their shard
    size: ShardSize = field(default_factory=ShardSize)
    status: Status = Status.WAITING
    seconds: float = 0.0
    readings: deque[Reading] = field(default_factory=deque)
    read_at: float = 0.0  # its `seconds` when the last reading came

    def fail(self) -> None:
        """Forget this attempt, since the job may be tried again."""
        self.status, self.seconds = Status.WAITING, 0.0
        self.readings.clear()

    def record(self, reading: Reading) -> None:
        """Add a reading, and forget those of an earlier bar and of the first half of this one."""
        readings = self.readings
        if readings and reading == readings[-1]:
            return
        if readings and (reading.bar != readings[-1].bar or not readings[-1].done):
            readings.clear()
        readings.append(reading)
        while len(readings) > 1 and readings[1].done <= reading.done / 2:
            readings.popleft()
        self.read_at = self.seconds

    @property
    def is_in_main_bar(self) -> bool:
        """Whether its bar covers the rest of the job, which a label that starts with the rule's name says."""
        return bool(self.readings) and self.readings[-1].label.partition(" ")[0] == self.rule

    @property
    def fraction(self) -> float:
        return self.readings[-1].done / self.readings[-1].total if self.is_in_main_bar else 0.0

    @property
    def bar_left(self) -> float | None:
        """The seconds until its bar ends. They are unknown at first, and once that end is overdue."""
        if not self.readings:
            return None
        first, last = self.readings[0], self.readings[-1]
        items, seconds = last.done - first.done, last.seconds - first.seconds
        if items < LEAST_ITEMS or seconds < LEAST_SECONDS:
            return None
        left = (last.total - last.done) * seconds / items - (self.seconds - self.read_at)
        return left if left > 0 else None

    @property
    def left(self) -> float | None:
        return self.bar_left if self.is_in_main_bar else None


def stage_left(jobs: Sequence[JobProgress], at_once: float) -> float | None:
    """Return the seconds that these jobs still need if `at_once` run at a time, or None if it is unclear."""
    finished = [job for job in jobs if job.status is Status.FINISHED]
    unfinished = [job for job in jobs if job.status is not Status.FINISHED]
    measured = {job: left for job in unfinished if (left := job.left)}
    unmeasured = [job for job in unfinished if job not in measured]
    durations: dict[str, dict[JobProgress, float]] = defaultdict(dict)
    for job in (*finished, *measured):
        if job.is_in_main_bar:  # otherwise, its shard was empty or cached
            durations[job.step][job] = job.seconds + measured.get(job, 0)
    steps = {job.step for job in unmeasured}
    if not unfinished or any(len(durations[step]) < LEAST_SHARDS for step in steps):
        return None

    estimates = []
    for measure in range(len(ShardSize._fields)):
        rates = {step: _quartiles(durations[step], measure) for step in steps}
        for quartile in (0, -1):
            guessed = (rates[job.step][quartile] * job.size[measure] - job.seconds for job in unmeasured)
            lefts = [*measured.values(), *(max(0, left) for left in guessed)]
            estimates.append(max(*lefts, sum(lefts) / at_once))
    low, high = min(estimates), max(estimates)
    return geometric_mean([low, high]) if low and high <= MOST_SPREAD * low else None


def _quartiles(durations: dict[JobProgress, float], measure: int) -> list[float]:
    """Return the quartiles of these jobs' seconds per unit of one measure of their shards."""
    return quantiles((seconds / job.size[measure] for job, seconds in durations.items()), method="inclusive")
