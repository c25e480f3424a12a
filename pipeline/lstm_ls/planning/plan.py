"""The steps of one configuration, and the files that each of their jobs waits for."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lstm_ls.config.sections import unknown
from lstm_ls.config.settings import Config, Dataset, Study
from lstm_ls.data.download.msvd import is_fetchable
from lstm_ls.data.locate import caption_files
from lstm_ls.planning.changes import files_signature
from lstm_ls.planning.graph import caption_step, fetch_step, score_step
from lstm_ls.planning.inventory import Item, take_inventory
from lstm_ls.planning.steps import STAGES, Step, shard_names
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import digest

FETCHED_PART = {"catalog": "captions", "inventory": "videos"}


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._steps: dict[tuple[str, str], Step] = {}
        self._inventories: dict[str, dict[str, list[Item]]] = {}

    def dataset(self, name: str) -> Dataset:
        if name not in self.config.datasets:
            raise UserError(unknown("data set", name, self.config.datasets))
        return self.config.datasets[name]

    def score_step(self, dataset: str, experiment: str) -> Step:
        self.dataset(dataset)
        if experiment not in self.config.experiments:
            raise UserError(unknown("experiment", experiment, self.config.experiments))
        return self._remember(score_step(self.config, dataset, self.config.experiments[experiment]))

    def study(self, name: str | None) -> Study:
        """With no name, the selected experiment as a study of one row."""
        if name is None:
            return Study(rows={self.config.experiment: self.config.experiments[self.config.experiment]})
        if name not in self.config.studies:
            raise UserError(unknown("study", name, self.config.studies))
        return self.config.studies[name]

    def study_steps(self, dataset: str, name: str | None) -> dict[str, Step]:
        """Each row's score step."""
        self.dataset(dataset)
        study = self.study(name)
        return {
            row: self._remember(score_step(self.config, dataset, experiment, study.folds))
            for row, experiment in study.rows.items()
        }

    def settings_of(self, dataset: str, experiment: str) -> dict[str, object]:
        """As metrics.json records them."""
        return {
            "dataset": self.dataset(dataset).model_dump(mode="json", exclude={"shards", "sources", "model"}),
            "experiment": self.config.experiments[experiment].model_dump(mode="json"),
        }

    def caption_step(self, dataset: str) -> Step:
        self.dataset(dataset)
        return self._remember(caption_step(self.config, dataset))

    def step(self, dataset: str, key: str) -> Step:
        """The step that has this hash, in any experiment."""
        for _ in self._explore(dataset):
            if (dataset, key) in self._steps:
                return self._steps[dataset, key]
        raise UserError(f"No experiment of this configuration has a step '{key}' for '{dataset}'.")

    def every_step(self, dataset: str) -> list[Step]:
        """Of every experiment and study that can run on the data set."""
        for _ in self._explore(dataset):
            pass
        return [step for step in self._steps.values() if step.dataset == dataset]

    def shards(self, dataset: str) -> list[str]:
        return shard_names(self.dataset(dataset).shards)

    def outputs(self, step: Step, shard: str | None = None) -> list[Path]:
        """Of one shard, or of all."""
        if shard is None and STAGES[step.stage].sharded:
            return [path for name in self.shards(step.dataset) for path in step.outputs(name)]
        return step.outputs(shard)

    def inventory(self, dataset: str) -> dict[str, list[Item]]:
        if dataset not in self._inventories:
            self._inventories[dataset] = take_inventory(dataset, self.dataset(dataset))
        return self._inventories[dataset]

    def reads_users_files(self, step: Step) -> bool:
        return bool(step.watch) or step.stage in ("inventory", "check", "catalog")

    def signature(self, step: Step, shard: str | None) -> str | None:
        """Of the user's files that a job reads, if it reads any."""
        if not self.reads_users_files(step):
            return None
        dataset = self.dataset(step.dataset)
        if step.stage == "inventory":
            return digest(self.inventory(step.dataset)[str(shard)])
        if step.stage == "check":
            # Whatever the number of shards, so that a new number hides no change.
            return digest(sorted(map(repr, self._items(step.dataset))))
        if step.stage == "catalog":
            # A custom clip is named after the file that its caption refers to.
            videos = {item.video for item in self._items(step.dataset)} if dataset.layout == "custom" else ()
            return digest([files_signature(caption_files(dataset)), sorted(videos)])
        return files_signature(filter(None, [step.watch]))

    def pending_fetch(self, step: Step) -> Step | None:
        """The download that this step waits for. Data that is there already has none in its DAG."""
        dataset, part = self.dataset(step.dataset), FETCHED_PART.get(step.stage)
        if part is None or dataset.root is None or (part == "videos" and dataset.videos):
            return None
        if dataset.layout == "msvd":
            absent = is_fetchable(dataset.root, "videos" if part == "videos" else "captions")
        else:
            absent = dataset.layout == "demo" and not any(dataset.root.glob("*"))
        return self._remember(fetch_step(step.dataset, dataset, part)) if absent else None

    def _items(self, dataset: str) -> Iterator[Item]:
        return (item for items in self.inventory(dataset).values() for item in items)

    def _explore(self, dataset: str) -> Iterator[None]:
        yield
        for part in FETCHED_PART.values():
            self._remember(fetch_step(dataset, self.dataset(dataset), part))
        for experiment in self.config.experiments:
            # One that cannot run on this data set is reported when it is asked for.
            with suppress(UserError):
                self.score_step(dataset, experiment)
        yield
        with suppress(UserError):
            self.caption_step(dataset)
        yield
        for study in self.config.studies:
            with suppress(UserError):
                self.study_steps(dataset, study)
            yield

    def _remember(self, step: Step) -> Step:
        if (step.dataset, step.key) not in self._steps:
            self._steps[step.dataset, step.key] = step
            for parent in step.parents:
                self._remember(parent)
        return step
