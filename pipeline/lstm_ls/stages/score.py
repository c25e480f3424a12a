"""Score every seed's predictions, and record what they were measured on and with."""

from importlib.metadata import PackageNotFoundError, version
from platform import python_version
from statistics import fmean
from typing import Any

import numpy as np

from lstm_ls.config.settings import Score
from lstm_ls.planning.steps import Step
from lstm_ls.scoring.metrics import score
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import seed_predictions
from lstm_ls.stages.splits import clips_of, references_of, scored_split
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.documents import read_document, write_document

LIBRARIES = (
    *("lstm-ls", "torch", "timm", "transformers", "av", "pillow", "faiss-cpu", "faiss-gpu"),
    *("numpy", "zarr", "snakemake", "pycocoevalcap"),
)


def run(
    job: Job,
    settings: Score,
    catalog: Step,
    parts: tuple[Step, ...],
    trainings: tuple[Step, ...],
    generations: tuple[Step, ...],
) -> None:
    """`parts` is the table of usable clips, or one for each fold. Each seed has a training for each part."""
    usable, split = parts[0], scored_split(parts[0])
    references = references_of(catalog, [clip for part in parts for clip in clips_of(part, split)])
    predictions = seed_predictions(generations, len(parts))
    scored = score(predictions, references, meteor=settings.meteor)
    seeds: list[dict[str, Any]] = [
        _seed(step) | {"scores": scores}
        for step, scores in zip(trainings[:: len(parts)], scored.scores, strict=True)
    ]
    notes = [*scored.notes, *read_document(catalog.outputs()[2], "notes")["notes"]]
    if split != "test":
        notes.insert(
            0, f"There are no test clips. These scores are of the {split} clips, and flatter the model."
        )
    body = {
        "split": split,
        "clips": len(references),
        "scores": {name: fmean(scores[name] for scores in scored.scores) for name in scored.scores[0]},
        "notes": notes,
        "tokenizer": scored.tokenizer,
        "seeds": seeds,
        "best_seed": max(seeds, key=lambda seed: seed["validation_cider"] or 0)["seed"],
        "training_clips": len(clips_of(usable, "train")),
        "validation_clips": len(clips_of(usable, "validation")),
        "versions": {"python": python_version(), **_versions()},
        **read_document(usable.outputs()[1], "left_out"),
    }
    write_document(job.outputs[0], "scores", body)
    write_arrays(
        job.outputs[1], "clip_scores", {"parts": np.stack(scored.parts)}, {"clips": list(predictions[0])}
    )


def _seed(training: Step) -> dict[str, Any]:
    history = read_document(training.outputs()[1], "training")
    best = history.pop("epochs")[history["best_epoch"] - 1]
    return history | {"validation_cider": best.get("validation_cider"), "folder": str(training.folder)}


def _versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found
