"""Every run that was published, as results/<dataset>/history/<experiment>@<hash>/ keeps it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lstm_ls.config.datasets import Dataset
from lstm_ls.config.experiment import Experiment
from lstm_ls.config.saved import UNSCORED, changes, in_full
from lstm_ls.config.settings import stored_precision
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.storage.documents import read_document

RESULTS = Path("results")
METRICS, CONFIG, ORIGIN, REFERENCES = "metrics.json", "config.yaml", "origin.json", "references.json"
PREDICTIONS, CLIPS = "predictions.json", "clips.csv"


def history_folder(dataset: str) -> Path:
    return RESULTS / dataset / "history"


def seed_folder(parent: Path, seed: int) -> Path:
    return parent / f"seed-{seed}"


def date_of(file: Path) -> str:
    return datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Run:
    """A published run, or a study's row. One that has no folder in the history has an empty `origin`."""

    folder: Path
    metrics: Mapping[str, Any]
    experiment: Experiment
    origin: Mapping[str, Any]
    date: str
    is_current: bool  # whether a target under results/ holds it now

    @property
    def dataset(self) -> str:
        return self.folder.parts[1]

    @property
    def name(self) -> str:
        return self.folder.name if self.origin else self.metrics["experiment"]

    @property
    def study(self) -> str | None:
        return self.metrics.get("study")

    @cached_property
    def settings(self) -> dict[str, Any]:
        own = self.metrics["settings"]
        neutral = {name: one.default for name, one in Dataset.model_fields.items() if not one.is_required()}
        return {
            **in_full(self.experiment),
            "score": {"meteor": "meteor" in self.metrics["scores"], "split": self.metrics["split"]},
            "dataset": {
                name: one for name, one in (neutral | own["dataset"]).items() if name not in UNSCORED
            },
        }

    def changes_from(self, other: "Run") -> dict[str, Any]:
        """Return this run's settings that differ. `data` lists the inputs of both whose contents differ."""
        ours, theirs = self.origin.get("data", {}), other.origin.get("data", {})
        edited = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
        return dict(changes(other.settings, self.settings)) | ({"data": edited} if edited else {})


def finished_runs() -> tuple[list[Run], list[str]]:
    """Return the project's runs, the oldest first, and a message for each that cannot be read."""
    runs, problems, current = [], [], set()
    for pattern in (f"*/{METRICS}", f"*/runs/*/{METRICS}", f"*/history/*/{METRICS}"):
        for file in sorted(RESULTS.glob(pattern)):
            try:
                metrics, dataset = read_document(file, "metrics"), file.parts[1]
                as_run = partial(Run, file.parent, metrics, experiment_of(metrics, file))
                if file.parent.parent == history_folder(dataset):
                    origin = read_document(file.with_name(ORIGIN), "origin")
                    is_current = (dataset, file.parent.name) in current
                    runs.append(as_run(origin, origin["date"], is_current))
                elif "run" in metrics and (history_folder(dataset) / metrics["run"] / METRICS).exists():
                    current.add((dataset, metrics["run"]))
                elif all(one.metrics != metrics for one in runs):
                    runs.append(as_run({}, date_of(file), True))
            except UserError as error:
                problems.append(str(error))
    # A run may be both in the history and in a metrics.json that names no folder there.
    kept = [_unnamed(run.metrics) for run in runs if run.origin]
    runs = [run for run in runs if run.origin or run.metrics not in kept]
    return sorted(runs, key=lambda run: (run.dataset, run.date, run.name)), problems


def runs_named(name: str, runs: Sequence[Run]) -> list[Run]:
    """Return the runs that `[dataset/]experiment[@hash]` names. The newest that is current comes last."""
    found = [
        run for run in runs if name.removeprefix(f"{run.dataset}/") in (run.name, re.sub("@.*", "", run.name))
    ]
    require_one_dataset(name, found)
    return sorted(found, key=lambda run: (run.is_current, bool(run.origin), run.date))


def require_one_dataset(name: str, found: Sequence[Run]) -> None:
    if len({run.dataset for run in found}) > 1:
        names = sorted({f"{run.dataset}/{name}" for run in found})
        raise UserError(f"'{name}' has run on several data sets. Name one of these:\n{listing(names)}")


def runs_at(path: Path, runs: Sequence[Run]) -> list[Run]:
    """Return the runs that a metrics.json, or the folder with one, holds. Other paths name none."""
    file = path / METRICS if path.is_dir() else path
    if file.name != METRICS or not file.is_file():
        return []
    metrics = read_document(file, "metrics")
    found = [run for run in runs if metrics in (run.metrics, _unnamed(run.metrics))]
    if not found:
        raise UserError(
            f"{path} is no run of this project. Name its project with --directory, or give its {PREDICTIONS}."
        )
    return found


def experiment_of(metrics: Mapping[str, Any], file: Path) -> Experiment:
    """Return the experiment's settings in `metrics`, which were read from `file`."""
    try:
        return Experiment.model_validate(_migrated(metrics["settings"]["experiment"]))
    except (KeyError, ValidationError) as error:
        raise UserError(f"{file} has settings that this release cannot read.") from error


def _migrated(settings: Any) -> Any:
    """Return a run's settings with each backbone's precision under its present name."""
    if isinstance(settings, dict):
        return {
            name: stored_precision(one) if name == "precision" else _migrated(one)
            for name, one in settings.items()
        }
    return list(map(_migrated, settings)) if isinstance(settings, list) else settings


def _unnamed(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {key: one for key, one in metrics.items() if key != "run"}
