"""Listing a shard's videos, and finding which of them open."""

from contextlib import suppress
from pathlib import Path

from lstm_ls.data.inventory import Item, Probed, read_probed
from lstm_ls.data.probing import probe_items
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.planning.changes import mark


def inventory(job: Job, folder: Path, videos: Path) -> None:
    shards = job.plan.inventory(job.step.dataset)
    if not any(shards.values()):  # as when the drive has dropped out since planning
        raise UserError(f"There are no video files in {folder} or below it.")
    items = shards[str(job.shard)]
    write_document(videos, "inventory", {"folder": str(folder), "items": [item._asdict() for item in items]})


def probe(job: Job, videos: Path, probed: Path) -> None:
    listed = read_document(videos, "inventory")
    # Snakemake deletes the output before a rerun. This copy spares the files that are done and unchanged.
    copy, forced = mark(job.step, job.shard, "probed"), mark(job.step, job.shard, "forced")
    known: list[Probed] = []
    with suppress(UserError):
        known = [] if forced.exists() else read_probed(copy)

    def save(items: list[Probed], path: Path = copy) -> None:
        write_document(path, "probe", {"items": [item._asdict() for item in items]})
        forced.unlink(missing_ok=True)

    found = probe_items(
        Path(listed["folder"]),
        [Item(**item) for item in listed["items"]],
        known,
        workers=job.threads,
        timeout=job.config.decode_timeout,
        on_failure=job.note_failure,
        save=save,
    )
    save(found, probed)
