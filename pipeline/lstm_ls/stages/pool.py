"""A vector a clip, or one for each part of it: each source's frames averaged, and the sources joined."""

from collections.abc import Sequence

import numpy as np

from lstm_ls.config.settings import Pool
from lstm_ls.features.pooling import LostFeatures, pool_store
from lstm_ls.planning.changes import redo_path
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.errors import UserError
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_manifest
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.tables import read_table


def run(job: Job, settings: Pool, frames: int | None, usable: Step, sources: tuple[Step, ...]) -> None:
    clips = read_table(usable.outputs()[0], "usable")
    parts = [
        pooled(job, source, list(clips[f"key_{number}"]), settings, frames)
        for number, source in enumerate(sources)
    ]
    write_arrays(
        job.outputs[0],
        "pooled",
        {"videos": np.concatenate(parts, axis=-1)},
        {"sizes": [part.shape[-1] for part in parts]},
    )


def pooled(job: Job, source: Step, keys: Sequence[str], settings: Pool, frames: int | None) -> np.ndarray:
    store = read_manifest(job, source).store
    try:
        return pool_store(store, keys, settings, job.threads, frames, job.config.dask_scheduler)
    except LostFeatures as error:
        for file in job.files(source):
            redo_path(file).touch()
        raise UserError(f"{error} Run the same command again to mend that.") from error
