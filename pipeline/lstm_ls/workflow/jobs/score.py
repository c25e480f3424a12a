"""Scoring every seed's predictions, with a record of what they were measured on and with."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from lstm_ls.captioning.word_limit import word_limit
from lstm_ls.config.settings import Score
from lstm_ls.data.tokens import tokenize
from lstm_ls.scoring.reversal import reversal_note, reversal_record
from lstm_ls.scoring.run_scores import Predicted, WordLimit, score_run
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import clips_of, references_of, scored_split
from lstm_ls.workflow.jobs.files import seed_captions, training_record
from lstm_ls.workflow.planning.steps import Step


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
    """Score the captions of all folds together. The first fold's training and sizes are the ones recorded."""
    first = job.step.one("split")
    clips = parts.of(first)
    split = scored_split(clips, settings.split)
    references = references_of(captions, [clip for part in parts for clip in clips_of(part, split)["clip"]])
    training = references_of(captions, clips_of(clips, "train")["clip"])
    generations = [step for step in job.step.all("generate") if step.one("split").key == first.key]
    trainings = [
        training_record(step, histories, details) | {"folder": str((*step.all("train"), step)[0].folder)}
        for step in generations
    ]
    by_seed = seed_captions(job.step, predictions)
    limit = _word_limit(generations[0], chain(*training.values()))
    errors, warnings = (_by_clip(details, name) for name in ("errors", "warnings"))
    run = Predicted(split, by_seed, trainings, bool(job.step.all("train")), limit, errors, warnings)
    record, statistics = score_run(
        run, references, training, settings, read_document(notes, "notes")["notes"]
    )
    if settings.reversed:
        documents = [read_document(file, "details") for file in details]
        folds = (one["reversed"] for one in documents if one["seed"] == record["best_seed"])
        backwards = {clip: text for fold in folds for clip, text in fold.items()}
        record["reversed"] = reversal_record(by_seed[record["best_seed"]], backwards)
        record["notes"].append(reversal_note(record["reversed"]))
    record["validation_clips"] = len(clips_of(clips, "validation"))
    record |= read_document(left_out, "left_out") | read_document(split_summary, "split")
    write_document(scores, "scores", record)
    order = list(next(iter(by_seed.values())))
    write_arrays(clip_scores, "clip_scores", {"parts": statistics}, {"clips": order})


def _by_clip(details: Files, name: str) -> dict[str, str]:
    """Return the clips' "errors" or "warnings", of all seeds and folds. Older files have neither."""
    documents = (read_document(file, "details") for file in details)
    return {clip: text for document in documents for clip, text in document.get(name, {}).items()}


def _word_limit(generate: Step, training_captions: Iterable[str]) -> WordLimit:
    model = (plan := generate.settings["captioner"]).ensemble[0].model
    most = plan.generate.max_words or word_limit(model, training_captions)
    return WordLimit(most, tokenize if model.is_lstm else str.split)
