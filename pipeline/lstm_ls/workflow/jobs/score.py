"""Scoring every seed's predictions, with a record of what they were measured on and with."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from itertools import chain
from pathlib import Path
from platform import python_version
from statistics import fmean
from typing import Any

import numpy as np

from lstm_ls.captioning.word_limit import word_limit
from lstm_ls.config.settings import PRETRAINED, Score
from lstm_ls.data.tokens import tokenize
from lstm_ls.scoring.reference import score_with_reference
from lstm_ls.scoring.trust import score_warnings, seed_warnings
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import clips_of, references_of, scored_split
from lstm_ls.workflow.jobs.files import seed_captions, training_record
from lstm_ls.workflow.planning.steps import Step

logger = logging.getLogger(__name__)

CUT_SHARE = 0.05  # more predictions at the limit on words make its note a warning too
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
    split_summary: Path,
    details: Files,
    histories: Files = NO_FILES,
    scores: Path,
    clip_scores: Path,
) -> None:
    """In a cross-validation, each seed has a training for each part, and the first stands for them."""
    first = job.step.one("split")
    clips = parts.of(first)
    split = scored_split(clips, settings.split)
    references = references_of(captions, [clip for part in parts for clip in clips_of(part, split)["clip"]])
    by_seed = seed_captions(job.step, predictions)
    written, learnt = list(by_seed.values()), references_of(captions, clips_of(clips, "train")["clip"])
    scored, reference = score_with_reference(written, references, learnt, meteor=settings.meteor)
    generations = [step for step in job.step.all("generate") if step.one("split").key == first.key]
    seeds: list[dict[str, Any]] = [
        _seed(step, training_record(step, histories, details)) | {"scores": own}
        for step, own in zip(generations, scored.scores, strict=True)
    ]
    said = [*scored.notes, *read_document(notes, "notes")["notes"]]
    warnings = list(seed_warnings(by_seed, references))
    texts = [text for own in written for text in own.values()]
    cut, note = _cut_short(job.step.one("generate"), texts, chain(*learnt.values()))
    if cut:
        said.append(note)
        if cut > CUT_SHARE * len(texts):
            warnings.append(note)
        else:
            logger.warning("Note: %s", note)
    if settings.split == "validation":
        said.insert(0, "These are the validation clips, which are for choosing. Report the test clips.")
    elif split != "test":
        said.insert(
            0, f"There are no test clips. These scores are of the {split} clips, and flatter the model."
        )
    body = {
        "split": split,
        "clips": len(references),
        "scores": {name: fmean(own[name] for own in scored.scores) for name in scored.scores[0]},
        "reference": reference,
        "score_warnings": warnings,
        "notes": said,
        "tokenizer": scored.tokenizer,
        "seeds": seeds,
        "best_seed": max(seeds, key=lambda seed: seed["validation_cider"] or 0)["seed"],
        "training_clips": len(clips_of(clips, "train")),
        "validation_clips": len(clips_of(clips, "validation")),
        "versions": {"python": python_version(), **_versions()},
        **read_document(left_out, "left_out"),
        **read_document(split_summary, "split"),
    }
    warnings += score_warnings(body, is_trained=bool(job.step.all("train")))
    write_document(scores, "scores", body)
    write_arrays(clip_scores, "clip_scores", {"parts": np.stack(scored.parts)}, {"clips": list(written[0])})


def _cut_short(generate: Step, predictions: list[str], learnt: Iterable[str]) -> tuple[int, str]:
    """How many predictions reach a limit on words that is below the training captions' length, and a note."""
    model, learnt = generate.settings["ensemble"][0].model, list(learnt)
    limit = generate.settings["settings"].max_words or word_limit(model, learnt)
    words = str.split if model.decoder == PRETRAINED else tokenize
    cut = sum(len(words(text)) >= limit for text in predictions)
    if not cut or (longest := max((len(words(text)) for text in learnt), default=0)) <= limit:
        return 0, ""
    return cut, (
        f"{cut:,} of {len(predictions):,} predictions stop at the limit of {limit} words (characters, in "
        f"scripts without spaces), and training captions have up to {longest}. Raise generate.max_words."
    )


def _seed(generate: Step, history: dict[str, Any]) -> dict[str, Any]:
    epochs, folder = history.pop("epochs"), (*generate.all("train"), generate)[0].folder
    best: dict[str, float] = next((epoch for epoch in epochs if epoch["epoch"] == history["best_epoch"]), {})
    return history | {"validation_cider": best.get("validation_cider"), "folder": str(folder)}


def _versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
