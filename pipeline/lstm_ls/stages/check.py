"""Match each captioned clip to its probed video, and stop before the expensive work if any is missing."""

import logging
from collections.abc import Mapping

import pandas as pd

from lstm_ls.data.times import cut_of
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.planning.changes import redo_path
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import read_probed
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.tables import read_table, write_table

logger = logging.getLogger(__name__)


def run(job: Job, missing_clips: str, catalog: Step, probe: Step) -> None:
    clips = read_table(catalog.outputs()[0], "clips")
    probed = {(item.video, item.start, item.end): item for item in read_probed(job, probe)}
    videos = {video for video, _, _ in probed}
    if not videos:
        raise UserError(f"There are no video files in {job.dataset.video_folder} or below it.")
    index = VideoIndex(videos)
    keys, problems, captioned = [], {}, set()
    for clip, name, start, end in clips[["clip", "video", "start", "end"]].itertuples(index=False):
        video = index.find(name)
        item = probed.get((video, *cut_of(start, end))) if video else None
        captioned.add(video)
        keys.append(item.key if item and item.key else "")
        if item is None:
            problems[clip] = "no video file"
        elif item.problem:
            problems[clip] = f"{video} cannot be decoded: {item.problem}"
    try:
        admit(job, clips, problems, missing_clips)
    except UserError:
        # The remedy may be a longer time limit or a permission, which planning does not see.
        for file in job.files(probe):
            if any(item["problem"] for item in read_document(file, "probe")["items"]):
                redo_path(file).touch()
        raise
    if uncaptioned := sorted(videos - captioned):
        logger.info(
            "%d videos have no caption, so are not trained on:\n%s", len(uncaptioned), listing(uncaptioned, 5)
        )
    checked = pd.DataFrame(
        {"clip": clips["clip"], "key": keys, "problem": clips["clip"].map(problems).fillna("")}
    )
    write_table(job.outputs[0], "checked", checked.astype(str))


def admit(job: Job, clips: pd.DataFrame, problems: Mapping[str, str], missing_clips: str) -> pd.DataFrame:
    """The clips without a problem, if the run may go on with those."""
    lines = [f"{clip}: {problem}" for clip, problem in problems.items()]
    kept = clips[~clips["clip"].isin(problems)]
    if problems and missing_clips == "error":
        logger.debug("\n".join(lines))
        raise UserError(
            f"{len(problems)} of {len(clips)} captioned clips cannot be used:\n{listing(lines)}\n"
            + (f"All are listed in {job.step.folder / job.step.stage}.log. " if len(lines) > 20 else "")
            + f"Add or mend them, or leave them out: set datasets.{job.step.dataset}.missing_clips to skip."
        )
    if not (kept["split"] == "train").any():
        raise UserError(
            f"No training clip is left of {len(clips)} captioned clips.\n{listing(lines)}".strip()
        )
    return kept.reset_index(drop=True)
