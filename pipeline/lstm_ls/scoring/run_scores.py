"""A run's scores as scores.json records them: each seed's, their mean, the baselines, notes and warnings."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from platform import python_version
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from lstm_ls.config.settings import Score
from lstm_ls.scoring.baselines import Captions, score_with_baselines
from lstm_ls.scoring.trust import score_warnings, seed_warnings

logger = logging.getLogger(__name__)

TRUNCATED_SHARE = 0.05  # more predictions at the limit on words make its note a warning too
CLIPS_NAMED = 10
LIBRARIES = (
    *("lstm-ls", "torch", "timm", "transformers", "av", "pillow", "faiss-cpu", "faiss-gpu"),
    *("numpy", "zarr", "snakemake", "pycocoevalcap"),
)


class WordLimit(NamedTuple):
    most: int
    split: Callable[[str], Sequence[str]]  # into the words that the model counts


class Predicted(NamedTuple):
    """What a run wrote for the clips of one `split`."""

    split: str
    by_seed: Mapping[int, Mapping[str, str]]  # each seed's caption for each clip
    trainings: Sequence[Mapping[str, Any]]  # each seed's training.json, or that record without epochs
    is_trained: bool
    limit: WordLimit
    errors: Mapping[str, str] = {}  # by clip, why its caption is empty
    warnings: Mapping[str, str] = {}  # by clip, what is odd about its caption


def score_run(
    run: Predicted, references: Captions, training: Captions, settings: Score, data_notes: Sequence[str] = ()
) -> tuple[dict[str, Any], np.ndarray]:
    """Return the run's record, and its clips' statistics, (seeds, clips, columns).

    `references` are the captions of the scored clips, and `training` those of the training clips.
    """
    sets = list(run.by_seed.values())
    scored, baselines = score_with_baselines(sets, references, training, meteor=settings.meteor)
    seeds: list[dict[str, Any]] = [
        _seed(one) | {"scores": own} for one, own in zip(run.trainings, scored.scores, strict=True)
    ]
    notes = [*_split_notes(run.split, settings.split), *scored.notes, *data_notes]
    warnings = [
        *_clip_warnings(run.errors, len(references), "got no caption, and score 0"),
        *_clip_warnings(run.warnings, len(references), "got a caption with a warning"),
        *seed_warnings(run.by_seed, references),
    ]
    texts = [text for own in sets for text in own.values()]
    truncated, note = _truncated(texts, training, run.limit)
    if truncated:
        notes.append(note)
        if truncated > TRUNCATED_SHARE * len(texts):
            warnings.append(note)
        else:
            logger.warning("Note: %s", note)
    record = {
        "split": run.split,
        "clips": len(references),
        "scores": {name: fmean(own[name] for own in scored.scores) for name in scored.scores[0]},
        "reference": baselines,
        "score_warnings": warnings,
        "notes": notes,
        "tokenizer": scored.tokenizer,
        "seeds": seeds,
        "best_seed": max(seeds, key=lambda seed: seed["validation_cider"] or 0)["seed"],
        "training_clips": len(training),
        "versions": _versions(),
    }
    warnings += score_warnings(record, is_trained=run.is_trained)
    return record, np.stack(scored.parts)


def _split_notes(split: str, wanted: str) -> list[str]:
    if wanted == "validation":
        return [
            "These are the validation clips, which are for choosing settings. "
            "Report scores on the test clips instead."
        ]
    if split != "test":
        return [
            f"There are no test clips. These scores are on the {split} clips, so they are too optimistic."
        ]
    return []


def _clip_warnings(causes: Mapping[str, str], total: int, what: str) -> list[str]:
    """Return one warning that names the first few of these clips, each with its cause, or none."""
    if not causes:
        return []
    named = [f"{clip} ({cause})" for clip, cause in islice(causes.items(), CLIPS_NAMED)]
    more = f"; and {len(causes) - len(named):,} more" if len(causes) > len(named) else ""
    return [f"{len(causes):,} of {total:,} clips {what}: {'; '.join(named)}{more}."]


def _truncated(predictions: Sequence[str], training: Captions, limit: WordLimit) -> tuple[int, str]:
    """Return how many predictions stop at a limit that some training captions exceed, and a note on it."""
    count = sum(len(limit.split(text)) >= limit.most for text in predictions)
    lengths = (len(limit.split(text)) for captions in training.values() for text in captions)
    if not count or (longest := max(lengths, default=0)) <= limit.most:
        return 0, ""
    return count, (
        f"{count:,} of {len(predictions):,} predictions stop at the limit of {limit.most} words (characters, "
        f"in scripts without spaces), and training captions have up to {longest}. Raise generate.max_words."
    )


def _seed(training: Mapping[str, Any]) -> dict[str, Any]:
    """Return a training's record, with the best epoch's validation CIDEr in place of all its epochs."""
    best = (
        one.get("validation_cider") for one in training["epochs"] if one["epoch"] == training["best_epoch"]
    )
    record = {name: value for name, value in training.items() if name != "epochs"}
    return record | {"validation_cider": next(best, None)}


def _versions() -> dict[str, str]:
    found = {"python": python_version()}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
