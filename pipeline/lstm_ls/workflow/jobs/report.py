"""The page on a study, or on one experiment."""

from pathlib import Path

from lstm_ls.report.gallery import gallery_clips
from lstm_ls.report.history import METRICS, ORIGIN, history_folder
from lstm_ls.report.list_samples import sample_lists
from lstm_ls.report.page import Origin, render
from lstm_ls.report.thumbnails import clip_spans, filmstrips
from lstm_ls.storage.arrays import read_arrays
from lstm_ls.storage.atomic import write_text
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import references_of
from lstm_ls.workflow.jobs.comparisons import read_comparison
from lstm_ls.workflow.jobs.records import software
from lstm_ls.workflow.planning.changes import mark
from lstm_ls.workflow.planning.steps import STAGES


def report(
    job: Job,
    study: str | None = None,
    experiment: str | None = None,
    *,
    clips: Path,
    captions: Path,
    lists: Files = NO_FILES,
    matrices: Files = NO_FILES,
    page: Path,
    **compared: Files,
) -> None:
    comparison, samples = read_comparison(job, study, experiment, **compared), []
    shown = gallery_clips(comparison)
    spans = clip_spans(job.dataset.video_folder, read_table(clips, "clips"), shown)
    pictures = filmstrips(spans, job.note_failure, workers=job.threads, timeout=job.config.decode_timeout)
    for triplets in job.step.all("score/train/triplets")[:1]:
        table = read_table(lists.of(triplets.one("lists")), "lists")
        samples = sample_lists(table, read_arrays(matrices.of(triplets), "triplets")["triplets"])
    references = references_of(captions, shown)
    write_text(page, render(comparison, references, pictures, samples, _seconds(job), _origin(job, study)))


def _origin(job: Job, study: str | None) -> Origin:
    """Return a run's origin as the history has it. A study is not in the history."""
    if study:
        name, made_by = study, software()
    else:
        name = read_document(job.step.folder / METRICS, "metrics")["run"]
        made_by = read_document(history_folder(job.step.dataset) / name / ORIGIN, "origin")
    return Origin("Study" if study else "Run", name, str(made_by["version"]), made_by["commit"])


def _seconds(job: Job) -> dict[str, float]:
    """Return the time that each stage's jobs took, in the order of the stages."""
    seconds: dict[str, float] = {}
    for step in sorted(job.step.before, key=lambda step: list(STAGES).index(step.stage)):
        for file in filter(Path.exists, (mark(step, shard, "seconds") for shard in job.plan.shards(step))):
            seconds[step.stage] = seconds.get(step.stage, 0) + float(file.read_text())
    return seconds
