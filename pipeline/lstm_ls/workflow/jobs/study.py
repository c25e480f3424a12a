"""Publishing a study: its tables, and what each row and seed wrote."""

import re
from pathlib import Path
from typing import Any

from lstm_ls.storage.atomic import atomic
from lstm_ls.workflow.jobs import Job, report
from lstm_ls.workflow.jobs.clips import references_of
from lstm_ls.workflow.jobs.files import seed_captions
from lstm_ls.workflow.jobs.records import write_seeds


def tabulate(job: Job, study: str, *, captions: Path, row_folders: Path, **files: Any) -> None:
    rows = zip(job.plan.study(study).rows, job.step.needs, strict=True)
    with atomic(row_folders) as draft:
        for number, (row, score) in enumerate(rows, 1):
            by_seed = seed_captions(score, files["predictions"])
            references = references_of(captions, next(iter(by_seed.values())))
            # A row's name may hold anything, and its number tells apart those that end up alike.
            name = "-".join([str(number), *re.findall(r"\w+", row.lower()[:50])])
            write_seeds(draft / name, by_seed, files["clip_scores"].of(score), references)
    report.tabulate(job, study, **files)
