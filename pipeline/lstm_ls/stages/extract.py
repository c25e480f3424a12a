"""Run a backbone over a shard's frames, add the features to the store, and write the shard's manifest."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from lstm_ls.features import store
from lstm_ls.features.description import Description
from lstm_ls.planning.steps import Step
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.stages.decode import decoded, spans_of
from lstm_ls.stages.job import Job
from lstm_ls.stages.records import feature_store, read_description, store_name
from lstm_ls.stages.scratch import CLAIM
from lstm_ls.storage.atomic import remove
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video.requests import Span

DECODED_BYTES = 256 << 20  # in memory at once


def run(job: Job, weights: Step, probe: Step, decode: Step) -> None:
    description, frames = read_description(weights), job.files(decode)[0]
    features = feature_store(job, store_name(description))
    problems = read_document(frames / "problems.json", "problems")["problems"]
    spans, stored = spans_of(job, probe), store.index(features)
    if new := {key: span for key, span in spans.items() if key not in stored and key not in problems}:
        entries = _frames(job, description, frames, new, problems)
        store.append(features, _extract(job, weights, entries, len(new)))
        stored = store.index(features)
    # Snakemake deletes the folder only if it lives to see this job end.
    for path in (*frames.glob("*.zarr"), frames / CLAIM):
        remove(path)
    warnings = {key: stored[key].warning for key in sorted(spans) if key in stored and stored[key].warning}
    write_document(
        job.outputs[0], "manifest", {"store": features.name, "problems": problems, "warnings": warnings}
    )


def _frames(
    job: Job, description: Description, frames: Path, spans: Mapping[str, Span], problems: dict[str, str]
) -> Iterator[store.Entry]:
    """Those that found no room in the scratch space, or were damaged there, are decoded here."""
    lacking = dict(spans)
    for entry in store.read_keys(frames, spans):
        del lacking[entry.key]
        yield entry
    keys, count = list(lacking), max(job.threads, DECODED_BYTES // description.clip_bytes)
    for first in range(0, len(keys), count):
        # All at once, so that the decoders and the backbone take turns on the job's cores.
        yield from list(
            decoded(job, description, {key: spans[key] for key in keys[first : first + count]}, problems)
        )


def _extract(job: Job, weights: Step, frames: Iterator[store.Entry], count: int) -> Iterator[store.Entry]:
    # Imported here, so that a shard with nothing new does not wait for torch.
    from lstm_ls.features.extraction import Extractor, described_weights
    from lstm_ls.runtime.devices import choose_device

    keep_freed_memory(store.SEGMENT_BYTES // 2)  # that of activations, but not of segments
    description = read_description(weights)
    file = described_weights(description, weights.settings.get("model"))
    extractor = Extractor(description, file, choose_device(job.config.device), job.config.allow_import)
    with progress_bar(job.label, count, "clip") as progress:
        for entry in frames:
            yield store.Entry(entry.key, extractor(entry.rows), entry.warning)
            progress.update()
