"""Hash each video of a shard, and decode its first frame."""

import time
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path

from lstm_ls.planning.inventory import Item
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import Probed
from lstm_ls.storage.digests import digest, file_digest
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video.clips import Failure, probe_clips
from lstm_ls.video.requests import Span

SAVE_SECONDS = 60


def run(job: Job, inventory: Step) -> None:
    listed = read_document(job.files(inventory)[0], "inventory")
    folder, items = Path(listed["folder"]), [Item(**item) for item in listed["items"]]
    # Snakemake deletes the output before a rerun. This copy spares the files that are done and unchanged.
    memo = job.outputs[0].with_name(f".{job.shard}.memo")
    found: dict[Item, Probed] = {}
    with suppress(UserError):
        for item in read_document(memo, "probe")["items"]:
            if item["key"]:
                found[Item(*(item[name] for name in Item._fields))] = Probed(**item)

    def save(path: Path) -> None:
        write_document(path, "probe", {"items": [asdict(found[item]) for item in items if item in found]})

    new = [item for item in items if item not in found]
    spans = [Span(folder / item.video, item.start, item.end) for item in new]
    content, saved = cache(file_digest), time.monotonic()
    with progress_bar(job.label, len(new), "clip") as progress:
        probes = probe_clips(spans, workers=job.threads, timeout=job.config.decode_timeout)
        for item, span, probe in zip(new, spans, probes, strict=True):
            if isinstance(probe, Failure):
                found[item] = Probed(*item, key=None, problem=probe.reason)
            else:
                found[item] = Probed(
                    *item, key=clip_key(content(span.path), item.start, item.end), problem=None
                )
            progress.update()
            if time.monotonic() - saved >= SAVE_SECONDS:
                save(memo)
                saved = time.monotonic()
    save(memo)
    save(job.outputs[0])


def clip_key(sha256: str, start: float | None, end: float | None) -> str:
    """What a clip's features are stored under."""
    return digest([sha256, start, end], 32)
