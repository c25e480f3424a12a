"""Scoring every seed's predictions, with a record of what they were measured on and with."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version
from statistics import fmean
from typing import Any

import numpy as np

from lstm_ls.config.settings import Score
from lstm_ls.scoring import metrics
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.files import seed_captions
from lstm_ls.workflow.jobs.splits import clips_of, references_of, scored_split

LIBRARIES = (
    *("lstm-ls", "torch", "timm", "transformers", "av", "pillow", "faiss-cpu", "faiss-gpu"),
    *("numpy", "zarr", "snakemake", "pycocoevalcap"),
)


def score(
    job: Job,
    settings: Score,
    *,
    predictions: Files,
    captions: Path,
    notes: Path,
    parts: Files,
    left_out: Path,
    histories: Files,
    scores: Path,
    clip_scores: Path,
) -> None:
    """In a cross-validation, each seed has a training for each part, and the first stands for them."""
    first = job.step.one("usable")
    usable = parts.of(first)
    split = scored_split(usable)
    references = references_of(captions, [clip for part in parts for clip in clips_of(part, split)])
    written = list(seed_captions(job.step, predictions).values())
    scored = metrics.score(written, references, meteor=settings.meteor)
    trainings = [step for step in job.step.all("train") if step.one("usable").key == first.key]
    seeds: list[dict[str, Any]] = [
        _seed(histories.of(step)) | {"scores": own}
        for step, own in zip(trainings, scored.scores, strict=True)
    ]
    said = [*scored.notes, *read_document(notes, "notes")["notes"]]
    if split != "test":
        said.insert(
            0, f"There are no test clips. These scores are of the {split} clips, and flatter the model."
        )
    body = {
        "split": split,
        "clips": len(references),
        "scores": {name: fmean(own[name] for own in scored.scores) for name in scored.scores[0]},
        "notes": said,
        "tokenizer": scored.tokenizer,
        "seeds": seeds,
        "best_seed": max(seeds, key=lambda seed: seed["validation_cider"] or 0)["seed"],
        "training_clips": len(clips_of(usable, "train")),
        "validation_clips": len(clips_of(usable, "validation")),
        "versions": {"python": python_version(), **_versions()},
        **read_document(left_out, "left_out"),
    }
    write_document(scores, "scores", body)
    write_arrays(clip_scores, "clip_scores", {"parts": np.stack(scored.parts)}, {"clips": list(written[0])})


def _seed(file: Path) -> dict[str, Any]:
    history = read_document(file, "training")
    best: dict[str, float] = next(
        (epoch for epoch in history.pop("epochs") if epoch["epoch"] == history["best_epoch"]), {}
    )
    return history | {"validation_cider": best.get("validation_cider"), "folder": str(file.parent)}


def _versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
