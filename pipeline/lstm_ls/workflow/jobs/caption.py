"""Captioning a collection's scenes, and writing the first candidates for their review."""

import os
from collections.abc import Iterator, Sequence
from itertools import tee
from pathlib import Path
from typing import Any

import pandas as pd

from lstm_ls.captioning.folder import ModelPackage
from lstm_ls.collection.candidates import ReviewCandidates, model_facts
from lstm_ls.collection.publishing import read_scenes
from lstm_ls.config.settings import Generate
from lstm_ls.data.inventory import Probed, read_probed
from lstm_ls.runtime.arithmetic import device_type, model_arithmetic
from lstm_ls.runtime.errors import Failure
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.documents import write_document
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import open_clips
from lstm_ls.workflow.jobs.files import read_manifest
from lstm_ls.workflow.jobs.models import collection_model, load_captioner
from lstm_ls.workflow.planning.steps import STAGES, ModelPlan


def caption(
    job: Job,
    base: ModelPlan,
    generate: Generate | None,
    *,
    probed: Path,
    features: Files = NO_FILES,
    backbones: Files = NO_FILES,
    finetuned: Path | None = None,
    rows: Path,
) -> None:
    package, items = collection_model(base, generate, backbones, finetuned), read_probed(probed)
    manifests = [read_manifest(job, features.all_of(step)) for step in job.step.all("extract")]
    problems = {key: text for manifest in manifests for key, text in manifest.problems.items()}
    warnings = {key: text for manifest in manifests for key, text in manifest.warnings.items()}
    stores = [path.name for one in manifests for path in one.stores]
    arithmetic, version = model_arithmetic(device_type(job.config.device)), STAGES["caption"].version
    usable = {item.key: item for item in items if item.key and item.key not in problems}
    written = Cache(
        job.config.cache_dir, "captions", package.key, stores, arithmetic, version
    ).get_or_compute(
        usable, lambda new: _captions(job, package, [usable[key] for key in new], features, backbones)
    )
    problems |= {key: one.reason for key, one in written.items() if isinstance(one, Failure)}
    found = []
    for item in items:
        key = item.key or ""
        row = {"video": item.video, "start": item.start, "end": item.end, "warning": warnings.get(key)}
        error = item.problem or problems.get(key)
        found.append(row | {"error": error} | ({} if error else written[key]))
    write_document(rows, "shard_captions", {"rows": found, **model_facts(package, finetuned)})


def candidates(
    job: Job,
    count: int,
    *,
    probed: Files,
    matched: Files = NO_FILES,
    shards: Files,
    backbones: Files = NO_FILES,
    finetuned: Path | None = None,
    prepared: Path,
) -> None:
    settings, decisions = job.step.one("caption").settings, job.plan.decisions(job.step.dataset)
    scenes = read_scenes(probed, matched, shards)
    waiting = [one for one in scenes if one.key and one.scene_id not in decisions]
    first = sorted(waiting, key=lambda scene: scene.certainty)[:count]
    package = collection_model(settings["base"], settings["generate"], backbones, finetuned)
    ReviewCandidates(package, Path(job.dataset.video_folder or ""), job.config).of(first)
    write_document(prepared, "candidates", {"keys": [scene.key for scene in first]})


def _captions(
    job: Job, package: ModelPackage, items: Sequence[Probed], features: Files, backbones: Files
) -> Iterator[dict[str, Any] | Failure]:
    """Load the model, and yield each item's `caption` and `certainty`, or a `Failure`."""
    captioner = load_captioner(job, package)
    rows = [(one.key, os.fsencode(one.video), one.start, one.end) for one in items]
    table = pd.DataFrame(rows, columns=["key", "file", "start", "end"])
    dataset = open_clips(job, table, features, backbones, captioner.frame_requests)
    first, second = tee(map(dataset.read, range(len(dataset))))
    found = zip(captioner.candidates(first), second, dataset.spans, strict=True)
    for best, clip, span in progress_bar("caption", len(dataset), "clip", iterable=found):
        if isinstance(clip, Failure):
            job.note_failure(span, clip)
            yield clip
        elif best.error:
            yield Failure(best.error)
        else:
            record = {"caption": best[0].caption, "certainty": round(captioner.certainty(clip, best[0]), 4)}
            yield record | ({"warning": best.warning} if best.warning else {})
