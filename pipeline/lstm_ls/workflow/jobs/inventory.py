"""Listing a shard's videos, and finding which of them open."""

import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from lstm_ls.data.inventory import Item, Probed, clip_key, read_probed
from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.digests import digest, file_digest, file_state
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video.requests import Probe, Span, lies_beyond, unreadable
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.planning.changes import mark

SAVE_SECONDS = 60


def inventory(job: Job, folder: Path, videos: Path) -> None:
    shards = job.plan.inventory(job.step.dataset)
    if not any(shards.values()):  # as when the drive has dropped out since planning
        raise UserError(f"There are no video files in {folder} or below it.")
    items = shards[str(job.shard)]
    write_document(videos, "inventory", {"folder": str(folder), "items": [item._asdict() for item in items]})


def probe(job: Job, videos: Path, probed: Path) -> None:
    listed = read_document(videos, "inventory")
    folder, items = Path(listed["folder"]), [Item(**item) for item in listed["items"]]
    # Snakemake deletes the output before a rerun. This copy spares the files that are done and unchanged.
    memo, forced = mark(job.step, job.shard, "memo"), mark(job.step, job.shard, "forced")
    found: dict[Item, Probed] = {}
    with suppress(UserError):
        found = {} if forced.exists() else {one.item: one for one in read_probed(memo) if one.key}

    def save(path: Path) -> None:
        records = [found[item]._asdict() for item in items if item in found]
        write_document(path, "probe", {"items": records})
        forced.unlink(missing_ok=True)

    new = [item for item in items if item not in found]
    spans = [Span(folder / item.video, item.start, item.end) for item in new]
    content, saved = cache(_content), time.monotonic()
    with progress_bar("probe", len(new), "clip") as progress:
        for item, span, outcome in zip(new, spans, job.ask("probe", spans), strict=True):
            try:
                found[item] = _probed(item, span, outcome, *content(span.path))
            except OSError as error:
                job.note_failure(span, Failure(unreadable(error), is_transient=True))
                found[item] = Probed(*item, None, unreadable(error))
            progress.update()
            if time.monotonic() - saved >= SAVE_SECONDS:
                save(memo)
                saved = time.monotonic()
    save(memo)
    save(probed)


def _content(file: Path) -> tuple[str, str]:
    """The file's state, and its SHA-256. The state is taken first, so that an edit meanwhile changes it."""
    return file_state(file), file_digest(file)


def _probed(item: Item, span: Span, outcome: Probe | Failure, state: str, sha256: str) -> Probed:
    """Return the item with its key, or with its problem."""
    content = clip_key(sha256, item.start, item.end)
    found = Probed(*item, content, None, is_beyond=lies_beyond(span, outcome), state=state)
    if isinstance(outcome, Failure):
        return found._replace(key=None, problem=outcome.reason, failed_key=content)
    # A feature store may hold what was decoded without these corrections, under the plain key.
    corrections = [*outcome.corrections, *["late picture"] * (span != Span(span.path) and outcome.first > 0)]
    return found._replace(key=digest([content, corrections], 32), scene_id=content) if corrections else found
