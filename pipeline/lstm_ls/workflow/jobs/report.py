"""A study's table, and the page on a study or on the selected experiment."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from lstm_ls.config.settings import Dataset
from lstm_ls.data.times import cut_of
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.report import tables
from lstm_ls.report.latex import latex_table
from lstm_ls.runtime.errors import Failure
from lstm_ls.storage.atomic import write_text
from lstm_ls.storage.spreadsheets import write_csv
from lstm_ls.storage.tables import read_table
from lstm_ls.video.files import find_videos
from lstm_ls.video.requests import Span
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import read_lists, references_of
from lstm_ls.workflow.jobs.comparisons import read_comparison
from lstm_ls.workflow.planning.changes import mark
from lstm_ls.workflow.planning.steps import STAGES

SAMPLE_LISTS = 4


def tabulate(job: Job, study: str, *, markdown: Path, csv: Path, latex: Path, **compared: Files) -> None:
    comparison = read_comparison(job, study, experiment=None, **compared)
    write_text(markdown, tables.markdown(comparison))
    write_text(latex, latex_table(comparison))
    write_csv(csv, tables.csv_rows(comparison))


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
    from lstm_ls.report.page import RankingList, gallery_clips, render
    from lstm_ls.report.thumbnails import filmstrips

    comparison, samples = read_comparison(job, study, experiment=experiment, **compared), []
    shown = gallery_clips(comparison)
    spans, pictures = _spans(job.dataset, clips, shown), {}
    for clip, strip in filmstrips(spans, workers=job.threads, timeout=job.config.decode_timeout).items():
        if isinstance(strip, Failure):
            job.note_failure(spans[clip], strip)
        else:
            pictures[clip] = strip
    for triplets in job.step.all("score/train/triplets")[:1]:
        source = triplets.one("lists")
        sentences = read_table(compared["sentences"].of(source.one("vocabulary")), "sentences")
        rows = sentences.iloc[np.random.default_rng(0).permutation(len(sentences))[:SAMPLE_LISTS]]
        for caption, one in zip(
            rows["caption"], read_lists(rows, lists.of(source), matrices.of(triplets)), strict=True
        ):
            signs = np.sign(one.triplets[: len(one.scores), : len(one.scores)]).astype(int)
            samples.append(RankingList(caption, one.sentences, one.scores, signs.tolist()))
    write_text(page, render(comparison, references_of(captions, shown), pictures, samples, _seconds(job)))


def _spans(dataset: Dataset, catalogued: Path, wanted: Collection[str]) -> dict[str, Span]:
    """Of the clips whose videos are there. With imported features, none may be."""
    if (folder := dataset.video_folder) is None:
        return {}
    clips, index = read_table(catalogued, "clips"), VideoIndex(find_videos(folder))
    rows = clips.loc[clips["clip"].isin(list(wanted)), ["clip", "video", "start", "end"]]
    return {
        clip: Span(folder / file, *cut_of(start, end))
        for clip, video, start, end in rows.itertuples(index=False)
        if (file := index.find(video))
    }


def _seconds(job: Job) -> dict[str, float]:
    seconds: dict[str, float] = {}
    for step in sorted(job.step.before, key=lambda step: list(STAGES).index(step.stage)):
        for file in filter(Path.exists, (mark(step, shard, "seconds") for shard in job.plan.shards(step))):
            seconds[step.stage] = seconds.get(step.stage, 0) + float(file.read_text())
    return seconds
