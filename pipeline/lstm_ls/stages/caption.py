"""Caption one shard's videos with a given model folder."""

from pathlib import Path

import numpy as np

from lstm_ls.model.writer import Writer
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.devices import choose_device
from lstm_ls.stages.job import Job
from lstm_ls.stages.pool import pooled
from lstm_ls.stages.records import read_manifest, read_probed
from lstm_ls.storage.documents import write_document


def run(job: Job, model: Path, probe: Step, extracts: tuple[Step, ...], **_: Step) -> None:
    items, manifests = read_probed(job, probe), [read_manifest(job, step) for step in extracts]
    problems = {key: text for manifest in manifests for key, text in manifest.problems.items()}
    warnings = {key: text for manifest in manifests for key, text in manifest.warnings.items()}
    keys = sorted({item.key for item in items if item.key and item.key not in problems})
    captions = {}
    if keys:
        writer = Writer.load(
            model,
            choose_device(job.config.device),
            cache_dir=job.config.cache_dir,
            allow_import=job.config.allow_import,
        )
        videos = np.concatenate(
            [pooled(job, step, keys, writer.card.pool, writer.card.model.reads_frames) for step in extracts],
            axis=-1,
        )
        captions = {key: best[0].caption for key, best in zip(keys, writer(videos), strict=True)}
    rows = [
        {
            "video": item.video,
            "start": item.start,
            "end": item.end,
            "caption": captions.get(item.key or ""),
            "error": item.problem or problems.get(item.key or ""),
            "warning": warnings.get(item.key or ""),
        }
        for item in items
    ]
    write_document(job.outputs[0], "shard_captions", {"rows": rows})
