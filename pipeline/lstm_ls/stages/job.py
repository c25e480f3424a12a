"""What a stage's function is told about its job, apart from its settings."""

from dataclasses import dataclass
from pathlib import Path

from lstm_ls.config.settings import Config, Dataset
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import Step


@dataclass(frozen=True)
class Job:
    """A stage reads from `config` only what cannot change its result, such as the device or a time limit."""

    plan: Plan
    step: Step
    shard: str | None
    threads: int

    @property
    def config(self) -> Config:
        return self.plan.config

    @property
    def dataset(self) -> Dataset:
        return self.plan.dataset(self.step.dataset)

    @property
    def outputs(self) -> list[Path]:
        return self.step.outputs(self.shard)

    @property
    def label(self) -> str:
        return " ".join(filter(None, [self.step.stage, self.shard]))

    def files(self, step: Step) -> list[Path]:
        """An earlier step's outputs: for this job's shard, or else for all shards."""
        return self.plan.outputs(step, self.shard)
