"""One fold of a cross-validation: the usable clips without the test clips, split anew by source video."""

import shutil

from lstm_ls.errors import UserError
from lstm_ls.planning.steps import Step
from lstm_ls.stages.job import Job
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.digests import digest
from lstm_ls.storage.tables import read_table, write_table


def run(job: Job, fold: int, folds: int, usable: Step) -> None:
    """Its files stand in for those of `usable`, with the held-out clips as the test split."""
    clips = read_table(usable.outputs()[0], "usable")
    clips = clips[clips["split"] != "test"].reset_index(drop=True)
    sources = sorted(set(clips["source"]), key=digest)
    if len(sources) < folds:
        raise UserError(
            f"{folds} folds need as many source videos, and there are {len(sources)}. Lower `folds`."
        )
    clips["split"] = clips["source"].isin(sources[fold::folds]).map({True: "test", False: "train"})
    write_table(job.outputs[0], "usable", clips)
    with atomic(job.outputs[1]) as draft:
        shutil.copyfile(usable.outputs()[1], draft)
