"""Readers of the files that several jobs share. Importing this loads neither torch, FAISS nor pandas."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lstm_ls.data.inventory import Probed, read_probed
from lstm_ls.features.spec import BackboneSpec, FeatureSpec, ImportedSpec
from lstm_ls.runtime.errors import Damaged
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.planning.steps import Step


@dataclass(frozen=True)
class Manifest:
    """Where a source's features are stored, with the problems and warnings of its clips by key."""

    stores: tuple[Path, ...]  # one, unless its shards ran on different types of device
    problems: dict[str, str]
    warnings: dict[str, str]


def read_manifest(job: Job, files: Sequence[Path]) -> Manifest:
    """Return the manifest in one source's `stored` outputs: its shards' manifests, or an imported store."""
    if files[0].is_dir():
        return Manifest((files[0],), {}, {})
    shards = [read_document(file, "manifest") for file in files]
    return Manifest(
        tuple(sorted({job.config.feature_stores / shard["store"] for shard in shards})),
        {key: text for shard in shards for key, text in shard["problems"].items()},
        {key: text for shard in shards for key, text in shard["warnings"].items()},
    )


def read_items(probed: Path, sampled: Path | None) -> list[Probed]:
    """Return a shard's probed items: all, or those that are in the table of a `sample` step."""
    if not sampled:
        return read_probed(probed)
    from lstm_ls.storage.tables import read_table

    keys = set(read_table(sampled, "clips")["key"])
    return [item for item in read_probed(probed) if item.key in keys]


def read_spec(path: Path) -> BackboneSpec:
    return BackboneSpec.model_validate(read_document(path, "backbone"))


def feature_spec(source: Step, backbones: Files) -> FeatureSpec:
    """Return the spec of an `extract` or `import_features` step. `backbones` come from `weights`."""
    if source.stage == "import_features":
        return ImportedSpec(imported=source.key)
    return read_spec(backbones.of(source.one("weights")))


def read_predictions(path: Path) -> list[dict[str, str]]:
    try:
        return list(json.loads(path.read_bytes()))
    except ValueError as error:
        raise Damaged(path, error) from error


def seed_captions(score: Step, predictions: Files) -> dict[int, dict[str, str]]:
    """Return each seed's captions by clip. In a cross-validation, they are those of all the folds."""
    found: dict[int, dict[str, str]] = {}
    for step in score.all("generate"):
        captions = {one["image_id"]: one["caption"] for one in read_predictions(predictions.of(step))}
        found.setdefault(step.settings["seed"], {}).update(captions)
    return found


def training_record(generate: Step, histories: Files, details: Files) -> dict[str, Any]:
    """Return the history of the model behind a `generate` step. One that is not trained has no epochs."""
    for training in generate.all("train")[:1]:
        return read_document(histories.of(training), "training")
    found = read_document(details.of(generate), "details")
    return {"seed": found["seed"], "parameters": found["parameters"], "best_epoch": 0, "epochs": []}
