"""Captioning a collection's scenes, or a sample of clips for a self-taught model."""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import tee
from pathlib import Path
from typing import Any

import pandas as pd

from lstm_ls.captioning.card import read_card
from lstm_ls.captioning.diversity import diverse_alternatives
from lstm_ls.captioning.folder import ModelPackage
from lstm_ls.collection.candidates import model_facts
from lstm_ls.config.settings import LONGEST_LIST
from lstm_ls.data.inventory import Probed
from lstm_ls.runtime.arithmetic import device_type, model_arithmetic
from lstm_ls.runtime.errors import Failure
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import open_clips
from lstm_ls.workflow.jobs.files import read_items, read_manifest
from lstm_ls.workflow.jobs.models import load_captioner, package_of
from lstm_ls.workflow.planning.steps import STAGES, CaptionerPlan


def caption(
    job: Job,
    captioner: CaptionerPlan,
    *,
    probed: Path,
    sampled: Path | None = None,
    features: Files = NO_FILES,
    backbones: Files = NO_FILES,
    models: Files = NO_FILES,
    finetuned: Path | None = None,
    careful: Path | None = None,
    rows: Path,
) -> None:
    """Write a row for each item. Those in a self-taught model's sample keep their `careful` row.

    They lose it to a model that was learnt from reviews, but not to reviews that have given none so far.
    """
    package = ModelPackage.read(finetuned) if finetuned else package_of(captioner, backbones, models)
    items = read_items(probed, sampled)
    is_taught = any(read_card(one).weights_sha256 == package.cards[0].weights_sha256 for one in models)
    earlier = read_document(careful, "shard_captions")["rows"] if careful and is_taught else []
    kept = {(row["video"], row["start"], row["end"]): row for row in earlier if not row["error"]}
    manifests = [read_manifest(job, features.all_of(step)) for step in job.step.all("extract")]
    problems = {key: text for manifest in manifests for key, text in manifest.problems.items()}
    warnings = {key: text for manifest in manifests for key, text in manifest.warnings.items()}
    stores = [path.name for one in manifests for path in one.stores]
    arithmetic, version = model_arithmetic(device_type(job.config.device)), STAGES["caption"].version
    usable = {one.key: one for one in items if one.key and one.key not in problems and one[:3] not in kept}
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
        found.append(kept.get(item[:3]) or row | {"error": error} | ({} if error else written[key]))
    for row in () if sampled else found:
        row.pop("ranking", None)  # only a sample's are learnt
    facts = model_facts(package, finetuned or next(iter(models), None))
    write_document(rows, "shard_captions", {"rows": found, **facts})


def _captions(
    job: Job, package: ModelPackage, items: Sequence[Probed], features: Files, backbones: Files
) -> Iterator[dict[str, Any] | Failure]:
    """Load the model, and yield each item's caption with what the reranker found, or a `Failure`."""
    captioner = load_captioner(job, package)
    rows = [(one.key, os.fsencode(one.video), one.start, one.end) for one in items]
    table = pd.DataFrame(rows, columns=["key", "file", "start", "end"])
    dataset = open_clips(job, table, features, backbones, captioner.frame_requests)
    first, second = tee(dataset.read_all(job.threads, captioner.read_ahead))
    found = zip(captioner.candidates(first), second, dataset.spans, strict=True)
    for best, clip, span in progress_bar("caption", len(dataset), "clip", iterable=found):
        if isinstance(clip, Failure):
            job.note_failure(span, clip)
            yield clip
        elif best.error:
            yield Failure(best.error)
        else:
            text, certainty = best[0].caption, round(captioner.certainty(clip, best), 4)
            record: dict[str, Any] = {"caption": text, "certainty": certainty}
            if best.ranking:
                record["alternatives"] = json.dumps(diverse_alternatives(text, best.ranking))
                record["ranking"] = best.ranking[:LONGEST_LIST]
            yield record | ({"warning": best.warning} if best.warning else {})
