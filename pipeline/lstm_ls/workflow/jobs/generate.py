"""Writing captions: for the clips that are scored, or for a shard of any videos."""

from collections.abc import Sequence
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
    features: Files,
    models: Files,
    ranker: Path | None = None,
    predictions: Path,
) -> None:
    """As COCO results."""
    names, trainings = clips_of(clips, scored_split(clips)), job.step.all("train")
    own, *partners = map(models.of, trainings)
    writer = _writer(job, own, settings, ranker, partners)
    found = writer(*(videos_of(features.of(step.one("pool")), names) for step in trainings))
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
        writer, videos = _writer(job, model), []
        for _, card in writer.members:
            frames = card.model.reads_frames
            parts = [pooled_features(job, stored.pop(0), keys, card.pool, frames) for _ in card.features]
            videos.append(np.concatenate(parts, axis=-1))
        captions = {key: best[0].caption for key, best in zip(keys, writer(*videos), strict=True)}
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


def _writer(
    job: Job,
    folder: Path,
    settings: Generate | None = None,
    ranker: Path | None = None,
    partners: Sequence[Path] = (),
) -> Writer:
    device, config = choose_device(job.config.device), job.config
    return Writer.load(
        folder, device, settings, ranker, config.cache_dir, config.allow_import, partners=partners
    )
