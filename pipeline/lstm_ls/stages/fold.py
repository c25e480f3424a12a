"""One fold of a cross-validation: the usable clips without the test clips, split anew by source video."""

import numpy as np

from lstm_ls.planning.steps import Step
from lstm_ls.runtime.errors import UserError
from lstm_ls.stages.job import Job
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.storage.tables import read_table, write_table

LARGEST_FOLD = 0.9  # of the clips; a larger one leaves its model too little to learn from


def run(job: Job, fold: int, folds: int, usable: Step) -> None:
    """Its files stand in for those of `usable`, with the held-out clips as the test split."""
    clips = read_table(usable.outputs()[0], "usable")
    clips = clips[clips["split"] != "test"].reset_index(drop=True)
    record = read_document(usable.outputs()[1], "left_out")
    if len(clips) < folds:
        raise UserError(
            f"{folds} folds need as many training and validation clips, and there are {len(clips)}. "
            "Add clips, or lower a study's `folds`. "
            "An experiment does without them under `rank: {folds: null}`."
        )
    sources = sorted(set(clips["source"]), key=digest)
    dealt = clips["source"].map({source: place % folds for place, source in enumerate(sources)}).to_numpy()
    if len(sources) < folds or np.bincount(dealt).max() > LARGEST_FOLD * len(clips):
        # Such as cuts of one film. Neighbouring cuts are the most alike, so they stay together.
        places = np.argsort(clips.sort_values(["source", "start"], kind="stable", na_position="first").index)
        dealt = places * folds // len(clips)
        record["folds_share_sources"] = True
    write_table(job.outputs[0], "usable", clips.assign(split=np.where(dealt == fold, "test", "train")))
    write_document(job.outputs[1], "left_out", record)
