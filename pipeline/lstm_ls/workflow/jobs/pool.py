"""A vector a clip, or one for each part of it: each source's frames averaged, and the sources joined."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lstm_ls.config.settings import Pool
from lstm_ls.features import store
from lstm_ls.features.pooling import LostFeatures, pool_store
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.changes import redo
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.files import read_manifest


def import_features(job: Job, file: Path, stored: Path) -> None:
    """Into a store, keyed by the names that they came with."""
    from lstm_ls.features.imported import read_features

    with atomic(stored) as draft:
        store.append(draft, read_features(file))


def pool(job: Job, settings: Pool, frames: int | None, clips: Path, sources: Files, pooled: Path) -> None:
    table = read_table(clips, "usable")
    # The table has a column for every source of the experiment, its partners' too.
    listed = (job.step.all("**/usable") or job.step.all("choices"))[0].all("extract")
    keys = {one.key: f"key_{number}" for number, one in enumerate(listed)}
    parts = [
        pooled_features(job, sources.all_of(source), list(table[keys[source.key]]), settings, frames)
        for source in job.step.all("extract")
    ]
    sizes = [part.shape[-1] for part in parts]
    write_arrays(pooled, "pooled", {"videos": np.concatenate(parts, axis=-1)}, {"sizes": sizes})


def pooled_features(
    job: Job, source: Sequence[Path], keys: Sequence[str], settings: Pool, frames: int | None
) -> np.ndarray:
    stores = read_manifest(job, source).stores
    try:
        return pool_store(stores, keys, settings, job.threads, frames, job.config.dask_scheduler)
    except LostFeatures as error:
        for file in source:
            redo(file)
        raise UserError(f"{error} Run the same command again to mend that.") from error
