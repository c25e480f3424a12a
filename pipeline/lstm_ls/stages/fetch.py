"""Download MSVD, or render the demo."""

from pathlib import Path
from typing import Literal

from lstm_ls.data.demo import render
from lstm_ls.data.download.msvd import fetch
from lstm_ls.stages.job import Job
from lstm_ls.storage.documents import write_document


def run(job: Job, root: Path, part: Literal["captions", "videos"]) -> None:
    if job.dataset.layout == "demo":
        render(root)
    else:
        fetch(root, job.dataset.sources, part)
    write_document(job.outputs[0], "fetched", {"root": str(root), "part": part})
