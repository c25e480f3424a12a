"""Write the report on a study, or on the selected experiment."""

import logging
from collections.abc import Collection, Sequence

import numpy as np

from lstm_ls.config.settings import Dataset
from lstm_ls.data.times import cut_of
from lstm_ls.data.tokens import join
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.planning.plan import Plan
from lstm_ls.planning.steps import STAGES, Step, results_folder, seconds_path
from lstm_ls.report.page import RankingList, gallery_clips, render
from lstm_ls.report.thumbnails import filmstrips
from lstm_ls.stages.comparisons import read_comparison
from lstm_ls.stages.splits import references_of
from lstm_ls.storage.arrays import read_arrays
from lstm_ls.storage.atomic import write_text
from lstm_ls.storage.tables import read_table
from lstm_ls.video.files import find_videos
from lstm_ls.video.requests import Span

logger = logging.getLogger(__name__)

SAMPLE_LISTS = 4


def run(plan: Plan, dataset: str, threads: int, study: str | None = None) -> None:
    comparison = read_comparison(plan, dataset, study)
    scores = list(plan.study_steps(dataset, study).values())
    steps = list({step.key: step for score in scores for step in score.lineage()}.values())
    catalog, clips = scores[0].parent("catalog"), gallery_clips(comparison)
    spans = _spans(plan.dataset(dataset), catalog, clips)
    page = render(
        comparison,
        references_of(catalog, clips),
        filmstrips(spans, workers=threads, timeout=plan.config.decode_timeout),
        next((_sample_lists(step) for step in steps if step.stage == "triplets"), []),
        _seconds(plan, steps),
    )
    write_text(path := results_folder(dataset, study=study) / "report.html", page)
    logger.info("The report is %s", path)


def _spans(dataset: Dataset, catalog: Step, wanted: Collection[str]) -> dict[str, Span]:
    """Of the clips whose videos are there. With imported features, none may be."""
    if (folder := dataset.video_folder) is None:
        return {}
    clips, index = read_table(catalog.outputs()[0], "clips"), VideoIndex(find_videos(folder))
    rows = clips.loc[clips["clip"].isin(list(wanted)), ["clip", "video", "start", "end"]]
    return {
        clip: Span(folder / file, *cut_of(start, end))
        for clip, video, start, end in rows.itertuples(index=False)
        if (file := index.find(video))
    }


def _sample_lists(triplets: Step) -> list[RankingList]:
    neighbours = triplets.parent("neighbours")
    words = read_table(neighbours.parent("vocabulary").outputs()[1], "sentences")["words"]
    lists = read_arrays(neighbours.outputs()[0], "lists")
    ordered = read_arrays(triplets.outputs()[0], "triplets")
    matrices, all_distances = (
        np.sign(ordered["triplets"]).astype(int),
        ordered.get("distances", lists["squared_distances"]),
    )
    samples = []
    for row in np.random.default_rng(0).permutation(len(words))[:SAMPLE_LISTS]:
        members = [member for member in lists["members"][row] if member >= 0]
        caption, *sentences = (join(list(words[member])) for member in (row, *members))
        distances, matrix = all_distances[row], matrices[row, : len(members), : len(members)]
        samples.append(RankingList(caption, sentences, distances.tolist(), matrix.tolist()))
    return samples


def _seconds(plan: Plan, steps: Sequence[Step]) -> dict[str, float]:
    files = [(step.stage, seconds_path(output)) for step in steps for output in plan.outputs(step)]
    timed = [(stage, float(file.read_text())) for stage, file in dict.fromkeys(files) if file.exists()]
    stages = (stage for stage in STAGES if stage in dict(timed))
    return {stage: sum(seconds for name, seconds in timed if name == stage) for stage in stages}
