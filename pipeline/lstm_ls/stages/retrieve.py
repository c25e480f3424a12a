"""Choose the clips that a ranker learns from, and find the training clips that each is like."""

import pandas as pd

from lstm_ls.model.ranker.similarity import by_faiss, directions, means
from lstm_ls.planning.steps import Step
from lstm_ls.stages.job import Job
from lstm_ls.stages.splits import videos_of
from lstm_ls.storage.digests import digest
from lstm_ls.storage.tables import read_table, write_table

MOST_LISTS = 1000  # plenty for a few weights, and each costs the text tower's time


def run(job: Job, usable: Step, pool: Step) -> None:
    clips = read_table(usable.outputs()[0], "usable")
    clips["source"] = pd.factorize(clips["source"])[0]
    known = clips[clips["split"] == "train"]
    asked = clips[clips["split"] != "test"].sort_values("clip", key=lambda names: names.map(digest))[
        :MOST_LISTS
    ]
    videos, queries = (means(videos_of(pool, some["clip"])) for some in (known, asked))
    centre = videos.mean(0)
    found = by_faiss(
        directions(videos, centre),
        directions(queries, centre),
        known["source"].to_numpy(),
        asked["source"].to_numpy(),
    )
    table = asked[["clip"]].assign(
        similar=[rows.tolist() for rows, _ in found], cosines=[cosines.tolist() for _, cosines in found]
    )
    write_table(job.outputs[0], "similar", table)
