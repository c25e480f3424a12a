"""Reading a study's finished steps, or one experiment's, into a comparison."""

from datetime import datetime

from lstm_ls.data.tokens import tokenize
from lstm_ls.report.comparison import Comparison
from lstm_ls.report.rows import ScoredRow, compare_rows
from lstm_ls.storage.arrays import read_arrays
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.files import read_predictions, seed_captions, training_record
from lstm_ls.workflow.planning.steps import Step


def read_comparison(
    job: Job,
    name: str | None,
    experiment: str | None = None,
    *,
    scores: Files,
    clip_scores: Files,
    predictions: Files,
    details: Files,
    histories: Files = NO_FILES,
    sentences: Files = NO_FILES,
) -> Comparison:
    """Return the comparison of the study `name`, or else that of `experiment` or the selected one alone."""

    def row(score: Step) -> ScoredRow:
        scored, generations = read_document(scores.of(score), "scores"), score.all("generate")
        best = [step for step in generations if step.settings["seed"] == scored["best_seed"]]
        return ScoredRow(
            key=score.key,
            scores=scored,
            captions=seed_captions(score, predictions),
            statistics=read_arrays(clip_scores.of(score), "clip_scores")["parts"],
            trainings=[training_record(step, histories, details) for step in generations],
            memorised=sum(_memorised(step, predictions, sentences) for step in best),
        )

    study = job.plan.study(name, experiment)
    rows = dict(zip(study.rows, map(row, job.step.needs), strict=True))
    finished = datetime.fromtimestamp(max(file.stat().st_mtime for file in scores)).astimezone()
    title = f"{name or experiment or job.config.experiment} on {job.step.dataset}"
    return compare_rows(title, study, job.dataset, job.step.needs[0].settings["settings"], rows, finished)


def _memorised(generate: Step, predictions: Files, sentences: Files) -> int:
    """Return how many of a `generate` step's captions are among its model's training captions."""
    if not generate.all("train"):
        return 0
    known = set(map(tuple, read_table(sentences.of(generate.one("train/vocabulary")), "sentences")["words"]))
    return sum(tuple(tokenize(one["caption"])) in known for one in read_predictions(predictions.of(generate)))
