"""Readers of the files that several jobs share. None of them loads torch, FAISS or pandas."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lstm_ls.features.description import Description
from lstm_ls.runtime.arithmetic import DEVICE_TYPES
from lstm_ls.runtime.errors import Damaged
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.steps import STAGES, Step


@dataclass(frozen=True)
class Manifest:
    """Where a source's features are. By key: why a clip has none, and what was odd about one that has."""

    stores: tuple[Path, ...]  # one, unless its shards ran on different types of device
    problems: dict[str, str]
    warnings: dict[str, str]


def read_manifest(job: Job, files: Sequence[Path]) -> Manifest:
    """From the `stored` outputs of one source: its shards' manifests, or an imported store."""
    if files[0].is_dir():
        return Manifest((files[0],), {}, {})
    shards = [read_document(file, "manifest") for file in files]
    return Manifest(
        tuple(sorted({job.config.feature_stores / shard["store"] for shard in shards})),
        {key: text for shard in shards for key, text in shard["problems"].items()},
        {key: text for shard in shards for key, text in shard["warnings"].items()},
    )


def read_description(path: Path) -> Description:
    return Description.model_validate(read_document(path, "backbone"))


def store_name(description: Description, device: str = "cpu") -> str:
    """The folder of a backbone's features, as that type of device computes them."""
    versions = STAGES["decode"].version, STAGES["extract"].version
    arithmetic = [] if device == "cpu" else [device]  # a CPU's stores keep the names that were released
    return f"{description.label}-{digest([description.identity, *versions, *arithmetic])}"


def store_names(description: Description) -> list[str]:
    """The folders of a backbone's features, from every type of device."""
    return [store_name(description, device) for device in DEVICE_TYPES]


def read_predictions(path: Path) -> list[dict[str, str]]:
    try:
        return list(json.loads(path.read_bytes()))
    except ValueError as error:
        raise Damaged(path, error) from error


def seed_captions(score: Step, predictions: Files) -> dict[int, dict[str, str]]:
    """By seed, its captions by clip. In a cross-validation, those of all its folds."""
    found: dict[int, dict[str, str]] = {}
    for step in score.all("generate"):
        captions = {one["image_id"]: one["caption"] for one in read_predictions(predictions.of(step))}
        found.setdefault(step.one("train").settings["seed"], {}).update(captions)
    return found
