"""Copy a user's features into a store, keyed by the names that they came with."""

from pathlib import Path

from lstm_ls.features import store
from lstm_ls.features.imported import read_features
from lstm_ls.stages.job import Job
from lstm_ls.storage.atomic import atomic


def run(job: Job, file: Path) -> None:
    with atomic(job.outputs[0]) as draft:
        store.append(draft, read_features(file))
