"""Listing a shard's videos, and finding which of them open."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.digests import digest, file_digest, file_state
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video.requests import Failure, Probe, Span, lies_beyond, unreadable
from lstm_ls.workflow.changes import mark
from lstm_ls.workflow.inventory import Item, Probed, clip_key, read_probed
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.mended import DECODER, mends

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
    hashed: dict[Item, Probed] = {}
    found: dict[Item, Probed] = {}
    with suppress(UserError):
        hashed = {} if forced.exists() else {one.item: one for one in read_probed(memo) if one.key}
        # An earlier decoder's work spares only the hashing.
        found = dict(hashed) if read_document(memo, "probe").get("decoder") == DECODER else {}

    def save(path: Path) -> None:
        records = [found[item]._asdict() for item in items if item in found]
        write_document(path, "probe", {"items": records, "decoder": DECODER})
        forced.unlink(missing_ok=True)

    new = [item for item in items if item not in found]
    spans = [Span(folder / item.video, item.start, item.end) for item in new]
    content, saved = cache(_content), time.monotonic()
    with progress_bar("probe", len(new), "clip") as progress:
        for item, span, outcome in zip(new, spans, job.ask("probe", spans), strict=True):
            try:
                found[item] = _probed(item, span, outcome, hashed.get(item), content)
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


def _probed(
    item: Item,
    span: Span,
    outcome: Probe | Failure,
    hashed: Probed | None,
    content: Callable[[Path], tuple[str, str]],
) -> Probed:
    """The item with its key, or its problem. `hashed` is an earlier record of it, if there is one."""
    if hashed:
        state, place = hashed.state, hashed.place or hashed.key
    else:
        state, sha256 = content(span.path)
        place = clip_key(sha256, item.start, item.end)
    found = Probed(*item, place, None, is_beyond=lies_beyond(span, outcome), state=state)
    if isinstance(outcome, Failure):
        return found._replace(key=None, problem=outcome.reason, failed_key=place)
    why = mends(outcome, is_cut=span != Span(span.path))
    return found._replace(key=digest([place, why], 32), place=place) if why else found
