"""The targets that are names: `all`, `prefetch`, and `all_<stage>` for each stage."""

import sys
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from lstm_ls.config.datasets import Dataset
from lstm_ls.config.load import load_config
from lstm_ls.config.project import Config
from lstm_ls.runtime.errors import plain_errors
from lstm_ls.workflow.display.summary import FILES
from lstm_ls.workflow.planning.graph.collection import learns
from lstm_ls.workflow.planning.steps import Step, is_a_result
from lstm_ls.workflow.snakefile.launch import Launch

DOWNLOADS = ("weights", "base_model", "text_encoder", "whisper", "fetch")


class Targets:
    """The named targets' input functions. They cover the user's data sets or, with none, MSVD."""

    def __init__(self, launch: Launch) -> None:
        self.launch, self.plan, self.config = launch, launch.plan, launch.plan.config

    @plain_errors()
    def default(self, _: object) -> list[str]:
        labelled = [name for name, dataset in self._datasets.items() if not dataset.is_unlabelled]
        targets = [f"results/{name}/{file}" for name in labelled for file in ("metrics.json", "report.html")]
        for name, dataset in self._datasets.items():
            targets += [str(result.folder / FILES[result.stage][0]) for result in self._collection(name)]
            if dataset.model and not self._has_model(name):
                print(
                    f"This run may train the model that captions '{name}'. "
                    f"Afterwards, run the target results/{name}/captions.csv.",
                    file=sys.stderr,
                )
        return targets

    def stage(self, stage: str) -> Callable[[object], list[str]]:
        """Return the input function of `all_<stage>`: the stage's outputs in the selected experiment."""
        return lambda _: self._outputs([stage], [self.config.experiment])

    def prefetch(self, _: object) -> list[str]:
        """Return the downloads of the selected experiment, and of each that the user added or changed."""
        own = [
            name
            for name, one in self.config.experiments.items()
            if one != self._built_in.experiments.get(name)
        ]
        return self._outputs(DOWNLOADS, [self.config.experiment, *own])

    @cached_property
    def _built_in(self) -> Config:
        return load_config({"dataset_defaults": self.launch.user_config.get("dataset_defaults")})

    @cached_property
    def _datasets(self) -> dict[str, Dataset]:
        own = {
            name: one
            for name, one in self.config.datasets.items()
            if one != self._built_in.datasets.get(name)
        }
        named = list(map(str, self.launch.user_config.get("datasets") or ()))
        if not named or set(named) == self._built_in.datasets.keys():  # as in a copy of the defaults
            named = ["msvd"]
        return own or {name: self.config.datasets[name] for name in named}

    def _collection(self, name: str) -> Iterator[Step]:
        dataset, decisions = self._datasets[name], self.plan.decisions(name).values()
        if dataset.model and not self._has_model(name):
            return
        wanted = {
            "publish_captions": dataset.model
            or dataset.scenes
            or dataset.speech
            or dataset.search
            or decisions,
            "index": dataset.search,
            "publish_review": learns(self.config, name, decisions),
        }
        yield from (self.launch.result(stage, dataset=name) for stage in wanted if wanted[stage])

    def _has_model(self, name: str) -> bool:
        """Return whether the data set names a model folder that this run does not replace."""
        model, trains = (
            self._datasets[name].model,
            not all(one.is_unlabelled for one in self._datasets.values()),
        )
        return model is not None and not (trains and is_a_result(model))

    @plain_errors()
    def _outputs(self, stages: Collection[str], experiments: Collection[str]) -> list[str]:
        steps = [step for result in self._results(experiments) for step in result.before]
        steps += filter(None, map(self.plan.pending_fetch, list(steps)))
        files = (
            file
            for step in steps
            if step.stage in stages
            for shard in self.plan.shards(step)
            # Frames are deleted after use, and are then not wanted again.
            if step.stage != "decode" or not self.launch.is_extracted(step, shard)
            for file in self.launch.files(step, shard)
        )
        return list(dict.fromkeys(files))

    def _results(self, experiments: Collection[str]) -> Iterator[Step]:
        for name, dataset in self._datasets.items():
            for experiment in () if dataset.is_unlabelled else experiments:
                yield self.launch.result("publish", dataset=name, experiment=experiment)
            yield from self._collection(name)
