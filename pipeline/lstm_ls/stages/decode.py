"""Sample the frames of those clips of a shard whose features are not stored yet, as far as there is room."""

import logging
from collections.abc import Generator, Mapping
from contextlib import closing
from pathlib import Path

from lstm_ls.features import store
from lstm_ls.features.description import Description
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import feature_store, read_description, read_probed, store_name
from lstm_ls.stages.scratch import claim_room
from lstm_ls.storage.atomic import remove
from lstm_ls.storage.documents import write_document
from lstm_ls.video.clips import Failure, decode_clips
from lstm_ls.video.requests import Span

logger = logging.getLogger(__name__)

LEAST_SEGMENTS = 8  # in the scratch space, so that a small one is used too


def run(job: Job, weights: Step, probe: Step) -> None:
    description, output = read_description(weights), job.outputs[0]
    # Snakemake deletes the output before a rerun. Under this name, a killed job's frames are found again.
    frames = output.with_name(f".{output.name}.{store_name(description)}")
    for other in set(output.parent.glob(f".{output.name}.*")) - {frames}:
        remove(other)
    for draft in frames.glob(".*.part"):
        remove(draft)
    frames.mkdir(exist_ok=True)
    done = store.index(feature_store(job, store_name(description))).keys() | store.index(frames).keys()
    spans = {key: span for key, span in spans_of(job, probe).items() if key not in done}
    problems: dict[str, str] = {}
    limit = 1e9 * job.config.scratch_gb

    with (
        closing(decoded(job, description, spans, problems)) as entries,
        progress_bar(job.label, len(spans), "clip") as progress,
    ):
        for batch in store.batches(entries, limit / LEAST_SEGMENTS):
            if not claim_room(frames, sum(entry.rows.nbytes for entry in batch), len(batch), limit):
                logger.info("%s: scratch_gb is used up, so extraction decodes the other clips.", job.label)
                break
            store.write_segment(frames, batch)
            progress.update(len(batch))
    write_document(frames / "problems.json", "problems", {"problems": problems})
    remove(output)
    frames.replace(output)


def spans_of(job: Job, probe: Step) -> dict[str, Span]:
    """By key, the shard's clips whose first frame decodes."""
    folder = Path(job.dataset.video_folder or "")
    return {
        item.key: Span(folder / item.video, item.start, item.end)
        for item in read_probed(job, probe)
        if item.key
    }


def decoded(
    job: Job, description: Description, spans: Mapping[str, Span], problems: dict[str, str]
) -> Generator[store.Entry, None, None]:
    """A clip that fails is added to `problems`."""
    found = decode_clips(
        list(spans.values()),
        description.sampling,
        description.geometry,
        workers=job.threads,
        timeout=job.config.decode_timeout,
        scheduler=job.config.dask_scheduler,
    )
    with closing(found):
        for key, frames in zip(spans, found, strict=True):
            if isinstance(frames, Failure):
                problems[key] = frames.reason
            else:
                yield store.Entry(key, frames.pixels, frames.warning)
