"""The steps of one configuration, found by a rule's wildcards, and what each reads of the user's."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from lstm_ls.collection.decisions import Decision, history, last_id, reviews_file, standing
from lstm_ls.collection.versions import reverted_numbers
from lstm_ls.config.datasets import Dataset
from lstm_ls.config.project import Config, Study
from lstm_ls.config.saved import UNSCORED
from lstm_ls.config.sections import unknown
from lstm_ls.data.copies import find_copies
from lstm_ls.data.download.msvd import is_fetchable
from lstm_ls.data.inventory import Item
from lstm_ls.data.locate import caption_files
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import digest
from lstm_ls.video.files import find_videos
from lstm_ls.workflow.planning.changes import files_signature, remembered_digests
from lstm_ls.workflow.planning.graph.collection import caption_step, index_needs, learns, table_needs
from lstm_ls.workflow.planning.graph.features import fetch_step
from lstm_ls.workflow.planning.graph.scores import score_step
from lstm_ls.workflow.planning.inventory import VideoFiles, shards_for, take_inventory
from lstm_ls.workflow.planning.steps import STAGES, Step, shard_names

T = TypeVar("T")

# A cluster job reads the Snakefile again. This environment variable names the settings of its launch.
FROZEN_CONFIG = "LSTM_LS_FROZEN_CONFIG"
COMMAND = "LSTM_LS_COMMAND"  # the environment variable with the user's `lstm-ls run`
FETCHED_PART = {"catalog": "captions", "inventory": "videos"}
FETCHED_SHARDS = {"msvd": 8, "demo": 2}  # by layout; their videos may arrive only after planning


COLLECTION_RESULTS = ("publish_captions", "index", "publish_review")


class Plan:
    """A configuration's steps, with the reviews and the video files as they were first seen."""

    def __init__(self, config: Config, reviewed: Mapping[str, int] | None = None) -> None:
        """`reviewed` is each data set's last decision that counts; by default, its last so far."""
        self.config = config
        self._reviewed = reviewed
        self._decisions: dict[str, dict[str, Decision]] = {}
        self._steps: dict[tuple[str, str], Step] = {}
        self._videos: dict[str, VideoFiles] = {}
        self._inventories: dict[str, dict[str, list[Item]]] = {}

    def freeze(self) -> str:
        """Return the settings, shards and state of the reviews as JSON, so that later edits reach no job."""
        self._reviewed = {name: last_id(reviews_file(name)) for name in self.config.datasets}
        settings = self.config.model_dump(mode="json")
        for name, dataset in settings["datasets"].items():
            with suppress(UserError, OSError):  # an unreadable folder matters only if a target needs it
                dataset["shards"] = self.shard_count(name)
        return json.dumps(settings | {"reviewed": self._reviewed})

    @classmethod
    def thaw(cls, path: str) -> "Plan":
        """Read the plan from a file that holds what `freeze` returned."""
        reviewed = (settings := json.loads(Path(path).read_bytes())).pop("reviewed", {})
        return cls(Config.model_validate(settings), reviewed)

    def decisions(self, dataset: str) -> dict[str, Decision]:
        if dataset not in self._decisions:
            self._decisions[dataset] = standing(reviews_file(dataset), self._until(dataset))
        return self._decisions[dataset]

    def history(self, dataset: str) -> list[Decision]:
        """Return every decision, also those that later ones replaced."""
        return history(reviews_file(dataset), self._until(dataset))

    def dataset(self, name: str) -> Dataset:
        return _named("data set", name, self.config.datasets)

    def study(self, name: str | None, experiment: str | None = None) -> Study:
        """Return the study of that name. With none, `experiment` or the selected one is its only row."""
        if name is None:
            row = experiment or self.config.experiment
            return Study(rows={row: _named("experiment", row, self.config.experiments)})
        return _named("study", name, self.config.studies)

    def step(self, dataset: str, key: str) -> Step:
        """Return the step that has this key, in any experiment."""
        for _ in self._explore(dataset):
            if (dataset, key) in self._steps:
                return self._steps[dataset, key]
        edited = " or ".join(self.config.allow_import)
        raise UserError(
            f"No experiment of this configuration has a step '{key}' for '{dataset}'."
            + (f" If {edited} was edited during the run, run the same command again." if edited else "")
        )

    def result(self, stage: str, dataset: str, **names: str) -> Step:
        """Return a step that writes to results/, for the named `experiment` or `study` or the selected."""
        self.dataset(dataset)
        if stage in COLLECTION_RESULTS:
            needs = self._collection_needs(stage, dataset)
        else:
            study = self.study(names.get("study"), names.get("experiment"))
            needs = [score_step(self.config, dataset, row, study.folds) for row in study.rows.values()]
        step = Step(dataset, stage, names, tuple(needs))
        for one in step.before:
            self._steps.setdefault((dataset, one.key), one)
        return step

    def every_step(self, dataset: str) -> list[Step]:
        """Return the steps of every experiment and study that can run on the data set."""
        list(self._explore(dataset))
        return [step for step in self._steps.values() if step.dataset == dataset]

    def shard_count(self, dataset: str) -> int:
        settings = self.dataset(dataset)
        fixed = settings.shards or FETCHED_SHARDS.get(settings.layout)
        return fixed or shards_for([size for size, _ in self._video_files(dataset).values()])

    def shards(self, step: Step) -> list[str | None]:
        """Return the shard of each of the step's jobs: None, where it has only one."""
        return [*shard_names(self.shard_count(step.dataset))] if STAGES[step.stage].sharded else [None]

    def settings_of(self, dataset: str, experiment: str) -> dict[str, object]:
        """Return the settings of a data set and an experiment, as metrics.json records them."""
        return {
            "dataset": self.dataset(dataset).model_dump(mode="json", exclude=UNSCORED),
            "experiment": self.config.experiments[experiment].model_dump(mode="json"),
        }

    def inventory(self, dataset: str) -> dict[str, list[Item]]:
        if dataset not in self._inventories:
            files, count = self._video_files(dataset), self.shard_count(dataset)
            self._inventories[dataset] = take_inventory(dataset, self.dataset(dataset), files, count)
        return self._inventories[dataset]

    def signature(self, step: Step, shard: str | None) -> str | None:
        """Return a hash of what a job reads and its key omits: the user's files, or the choice of steps."""
        dataset = self.dataset(step.dataset)
        match step.stage:
            case "inventory":
                return digest(self.inventory(step.dataset)[str(shard)])
            case "check" | "sample":
                return self.videos_signature(step.dataset)
            case "catalog":
                # A custom clip is named after the file that its caption refers to. Copies and twins share a
                # split, and a file that is replaced by a twin has another size.
                items = self._items(step.dataset) if dataset.layout == "custom" else ()
                sizes, folder = {one.video: one.size for one in items}, dataset.videos or Path()
                sha256 = remembered_digests(folder)
                copies = find_copies(folder, sizes, sha256)
                return digest([files_signature(caption_files(dataset)), sorted(sizes.items()), *copies])
            case "publish":
                name = step.settings.get("experiment", self.config.experiment)
                chosen = f"{name} {step.one('score').key} {digest(self.settings_of(step.dataset, name))}"
                return chosen + " curves" * self.config.tensorboard
            case "publish_captions":
                keys = [one.key for one in step.needs]
                decided = [digest(list(found.values()))] if (found := self.decisions(step.dataset)) else []
                shards, videos = self.shard_count(step.dataset), self.videos_signature(step.dataset)
                return " ".join([*keys, str(shards), videos, *decided])
            case "index" | "publish_review":
                shards, videos = self.shard_count(step.dataset), self.videos_signature(step.dataset)
                return " ".join([*(one.key for one in step.needs), str(shards), videos])
            case "finetune":
                start = files_signature([step.watch]) if step.watch else None
                return digest([start, reverted_numbers(reviews_file(step.dataset))])
            case "match" | "scenes":
                return digest(sorted(self.decisions(step.dataset)))
            case "reviews":
                contents = [one[1:] for one in self.decisions(step.dataset).values()]
                return digest([contents, self.videos_signature(step.dataset)])
            case "report" | "tabulate":
                study = self.study(step.settings.get("study"), step.settings.get("experiment"))
                rows = [(row, score.key) for row, score in zip(study.rows, step.needs, strict=True)]
                return digest([rows, study.model_dump(exclude={"rows"})])
        return files_signature([step.watch]) if step.watch else None

    def videos_signature(self, dataset: str) -> str:
        """Return a hash of all the videos, for the steps that gather every shard.

        Their inputs' times are not enough: if an earlier number of shards returns, so do its older files.
        """
        return digest(sorted(map(repr, self._items(dataset))))

    def pending_fetch(self, step: Step) -> Step | None:
        """Return the download that this step waits for, or None if its data is there already."""
        dataset, part = self.dataset(step.dataset), FETCHED_PART.get(step.stage)
        if part is None or dataset.root is None or (part == "videos" and dataset.videos):
            return None
        if dataset.layout == "msvd":
            absent = is_fetchable(dataset.root, "videos" if part == "videos" else "captions")
        else:
            absent = dataset.layout == "demo" and not any(dataset.root.glob("*"))
        return fetch_step(step.dataset, dataset, part) if absent else None

    def _collection_needs(self, stage: str, dataset: str) -> list[Step]:
        decisions = self.decisions(dataset).values()
        if stage == "index":
            return [*index_needs(self.config, dataset, decisions)]
        if stage == "publish_captions":
            return [*table_needs(self.config, dataset, decisions)]
        if not learns(self.config, dataset, decisions):
            raise UserError(
                f"No review of '{dataset}' has given a caption to learn from. Use `lstm-ls review`."
            )
        return caption_step(self.config, dataset, decisions).all("finetune")

    def _until(self, dataset: str) -> int:
        return last_id(reviews_file(dataset)) if self._reviewed is None else self._reviewed.get(dataset, 0)

    def _video_files(self, dataset: str) -> VideoFiles:
        if dataset not in self._videos:
            folder = self.dataset(dataset).video_folder
            self._videos[dataset] = find_videos(folder) if folder else {}
        return self._videos[dataset]

    def _items(self, dataset: str) -> Iterator[Item]:
        return (item for items in self.inventory(dataset).values() for item in items)

    def _explore(self, dataset: str) -> Iterator[None]:
        """Add the steps of one result after another to `_steps`, pausing so that a search can end early."""
        yield
        for part in FETCHED_PART.values():
            step = fetch_step(dataset, self.dataset(dataset), part)
            self._steps[dataset, step.key] = step
        results = [
            *(("publish", {"experiment": name}) for name in self.config.experiments),
            *((stage, {}) for stage in COLLECTION_RESULTS),
            *(("tabulate", {"study": name}) for name in self.config.studies),
        ]
        for stage, names in results:
            # One that cannot run on this data set is reported when it is asked for.
            with suppress(UserError):
                self.result(stage, dataset, **names)
            yield


def _named(what: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise UserError(unknown(what, name, known))
    return known[name]
