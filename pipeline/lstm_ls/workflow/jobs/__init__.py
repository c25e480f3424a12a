"""A function for each rule, in a module that is named as the rule's file is.

It takes the `Job`, its step's settings, and the inputs and outputs that its rule names. An input that is
absent for a job takes the parameter's default.
"""

from dataclasses import dataclass, field
from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.config.project import Config
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.requests import Span
from lstm_ls.workflow.planning.changes import mark
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.planning.steps import Step


@dataclass(frozen=True)
class Job:
    """One run of a rule: its step, its shard, and the plan that they belong to.

    A stage reads from `config` only what cannot change its result, such as the device or a time limit.
    """

    plan: Plan
    step: Step
    shard: str | None
    threads: int
    transient_failures: dict[str, str] = field(default_factory=dict)  # reasons by path, for `retries.py`

    @property
    def config(self) -> Config:
        return self.plan.config

    @property
    def dataset(self) -> Dataset:
        return self.plan.dataset(self.step.dataset)

    def note_failure(self, span: Span, failure: Failure) -> None:
        """Have a later run repeat this job, if the failure is transient."""
        if failure.is_transient:
            self.transient_failures[str(span.path)] = failure.reason
            if self.shard:  # in case a kill comes before they are recorded
                mark(self.step, self.shard, "redo").touch()


class Files(tuple[Path, ...]):
    """The files of an input that several steps or shards made."""

    def all_of(self, step: Step) -> list[Path]:
        return [file for file in self if file.parent == step.folder]

    def of(self, step: Step) -> Path:
        (file,) = self.all_of(step)
        return file


NO_FILES = Files()
