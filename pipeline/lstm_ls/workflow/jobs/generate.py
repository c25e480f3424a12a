"""Writing captions: for the clips that are scored, or for a shard of any videos."""

from pathlib import Path

import numpy as np

from lstm_ls.config.settings import Generate
from lstm_ls.model.writer import Writer
from lstm_ls.runtime.devices import choose_device
from lstm_ls.storage.documents import write_document, write_json
from lstm_ls.workflow.inventory import read_probed
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.files import read_manifest
from lstm_ls.workflow.jobs.pool import pooled_features
from lstm_ls.workflow.jobs.splits import clips_of, scored_split, videos_of


def generate(
    job: Job,
    settings: Generate,
    *,
    clips: Path,
    features: Path,
    model_folder: Path,
    ranker: Path | None = None,
    predictions: Path,
) -> None:
    """As COCO results."""
    names = clips_of(clips, scored_split(clips))
    found = _writer(job, model_folder, settings, ranker)(videos_of(features, names))
    results = [
        {"image_id": clip, "caption": best[0].caption} for clip, best in zip(names, found, strict=True)
    ]
    write_json(predictions, results)


def caption(job: Job, model: Path, probed: Path, sources: Files, rows: Path) -> None:
    items, stored = read_probed(probed), [sources.all_of(step) for step in job.step.all("extract")]
    manifests = [read_manifest(job, files) for files in stored]
    problems = {key: text for manifest in manifests for key, text in manifest.problems.items()}
    warnings = {key: text for manifest in manifests for key, text in manifest.warnings.items()}
    keys = sorted({item.key for item in items if item.key and item.key not in problems})
    captions = {}
    if keys:
        writer = _writer(job, model)
        card = writer.card
        videos = np.concatenate(
            [pooled_features(job, files, keys, card.pool, card.model.reads_frames) for files in stored],
            axis=-1,
        )
        captions = {key: best[0].caption for key, best in zip(keys, writer(videos), strict=True)}
    found = [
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
    write_document(rows, "shard_captions", {"rows": found})


def _writer(job: Job, folder: Path, settings: Generate | None = None, ranker: Path | None = None) -> Writer:
    device = choose_device(job.config.device)
    return Writer.load(folder, device, settings, ranker, job.config.cache_dir, job.config.allow_import)
