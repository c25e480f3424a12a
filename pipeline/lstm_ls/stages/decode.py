"""Sample the frames of those clips of a shard whose features are not stored yet."""

from collections.abc import Iterator
from pathlib import Path

from lstm_ls.features import store
from lstm_ls.planning.steps import Step
from lstm_ls.progress import progress_bar
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import feature_store, read_description, read_probed, store_name
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import write_document
from lstm_ls.video.clips import Failure, decode_clips
from lstm_ls.video.requests import Span


def run(job: Job, weights: Step, probe: Step) -> None:
    description = read_description(weights)
    stored = store.index(feature_store(job, store_name(description)))
    spans = {
        item.key: Span(Path(job.dataset.video_folder or "", item.video), item.start, item.end)
        for item in read_probed(job, probe)
        if item.key and item.key not in stored
    }
    problems = {}

    def entries() -> Iterator[store.Entry]:
        decoded = decode_clips(
            list(spans.values()),
            description.sampling,
            description.geometry,
            workers=job.threads,
            timeout=job.config.decode_timeout,
        )
        with progress_bar(job.label, len(spans), "clip") as progress:
            for key, frames in zip(spans, decoded, strict=True):
                if isinstance(frames, Failure):
                    problems[key] = frames.reason
                else:
                    yield store.Entry(key, frames.pixels, frames.warning)
                progress.update()

    with atomic(job.outputs[0]) as draft:
        store.append(draft, entries())
        write_document(draft / "problems.json", "problems", {"problems": problems})
