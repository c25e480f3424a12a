"""List one shard's video files."""

from pathlib import Path

from lstm_ls.stages.job import Job
from lstm_ls.storage.documents import write_document


def run(job: Job, folder: Path) -> None:
    items = job.plan.inventory(job.step.dataset)[str(job.shard)]
    write_document(
        job.outputs[0], "inventory", {"folder": str(folder), "items": [item._asdict() for item in items]}
    )
