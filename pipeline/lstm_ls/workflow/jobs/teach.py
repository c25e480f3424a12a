"""Learning with no captions: a sample of clips, and their ranked candidates as a data set."""

import json
import os
from pathlib import Path

import pandas as pd

from lstm_ls.collection.self_teaching import choose_sample
from lstm_ls.data.inventory import read_probed
from lstm_ls.data.times import cut_of
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.workflow.jobs import NO_FILES, Files, Job
from lstm_ls.workflow.jobs.clips import clips_of

COLUMNS = ["clip", "split", "key", "file", "start", "end"]


def sample(
    job: Job, count: int | None, *, all_clips: Path | None = None, probed: Files = NO_FILES, clips: Path
) -> None:
    """Choose among a split's training clips, as `subset` does, or else among a collection's scenes."""
    if all_clips:
        table = clips_of(all_clips, "train").sort_values("clip", key=lambda names: names.map(digest))
        write_table(clips, "clips", table[COLUMNS].drop_duplicates("key")[:count])
        return
    scenes = {one.key: one for one in read_probed(*probed) if one.key}
    rows = [
        (key, "train", key, os.fsencode(scenes[key].video), scenes[key].start, scenes[key].end)
        # It is no output, which a rerun deletes, and under no key, which the first review changes.
        for key in choose_sample(scenes, count, job.step.folder.with_name(".chosen"))
    ]
    write_table(clips, "clips", pd.DataFrame(rows, columns=COLUMNS))


def judged(job: Job, k: int, *, sampled: Path, shards: Files, clips: Path, captions: Path) -> None:
    """Give each sampled clip its k best candidates as its `ranking`, and the first of them as its caption."""
    rows = (row for file in shards for row in read_document(file, "shard_captions")["rows"])
    rankings = {(os.fsencode(row["video"]), row["start"], row["end"]): row.get("ranking") for row in rows}
    table = read_table(sampled, "clips")
    places = table[["file", "start", "end"]].itertuples(index=False)
    found = [rankings.get((file, *cut_of(start, end))) for file, start, end in places]
    table, lists = table[list(map(bool, found))], list(filter(None, found))
    if not lists:
        raise UserError("No sampled clip got a caption, so there is nothing to learn from. Check the videos.")
    ranks = [json.dumps({sentence: rank for rank, sentence in enumerate(one[:k])}) for one in lists]
    write_table(clips, "clips", table.assign(ranking=ranks))
    write_table(captions, "captions", table[["clip"]].assign(caption=[one[0] for one in lists]))
