"""Readers of the files that several stages share. None of them loads torch, FAISS or pandas."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lstm_ls.features.description import Description
from lstm_ls.planning.steps import STAGES, Step
from lstm_ls.runtime.errors import Damaged
from lstm_ls.stages.job import Job
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document


@dataclass(frozen=True)
class Probed:
    """An inventory item after probing. `key` is a hash of its file's content, start and end."""

    video: str
    start: float | None
    end: float | None
    size: int
    modified: int
    key: str | None
    problem: str | None


@dataclass(frozen=True)
class Manifest:
    """By key: why a clip has no features, and what was odd about one that has."""

    store: Path
    problems: dict[str, str]
    warnings: dict[str, str]


def read_probed(job: Job, probe: Step) -> list[Probed]:
    return [Probed(**item) for file in job.files(probe) for item in read_document(file, "probe")["items"]]


def seed_predictions(generations: Sequence[Step], parts: int) -> list[dict[str, str]]:
    """Each seed's captions by clip. A seed has `parts` consecutive steps: one, or one for each fold."""
    results = [_read_predictions(step.outputs()[0]) for step in generations]
    return [
        {one["image_id"]: one["caption"] for part in results[first : first + parts] for one in part}
        for first in range(0, len(results), parts)
    ]


def _read_predictions(path: Path) -> list[dict[str, str]]:
    try:
        return list(json.loads(path.read_bytes()))
    except ValueError as error:
        raise Damaged(path, error) from error


def read_description(weights: Step) -> Description:
    return Description.model_validate(read_document(weights.outputs()[0], "backbone"))


def store_name(description: Description) -> str:
    versions = STAGES["decode"].version, STAGES["extract"].version
    return f"{description.label}-{digest([description.identity, *versions])}"


def feature_store(job: Job, name: str) -> Path:
    return job.config.feature_stores / name


def read_manifest(job: Job, source: Step) -> Manifest:
    if source.stage == "import_features":
        return Manifest(source.outputs()[0], {}, {})
    shards = [read_document(file, "manifest") for file in job.files(source)]
    return Manifest(
        feature_store(job, shards[0]["store"]),
        {key: text for shard in shards for key, text in shard["problems"].items()},
        {key: text for shard in shards for key, text in shard["warnings"].items()},
    )
