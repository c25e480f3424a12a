"""From a shard's videos to stored features: sampling frames, and running a backbone over them."""

import logging
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from pathlib import Path

from lstm_ls.data.inventory import read_probed
from lstm_ls.features import store
from lstm_ls.features.spec import BackboneSpec, store_name, store_names
from lstm_ls.runtime.arithmetic import device_type
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.runtime.errors import Failure
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.atomic import atomic, remove
from lstm_ls.storage.documents import read_document, write_document
from lstm_ls.video.clips import decode_clips
from lstm_ls.video.requests import Span, timed_out
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.jobs.files import read_spec
from lstm_ls.workflow.jobs.scratch import CLAIM, claim_room

logger = logging.getLogger(__name__)

LEAST_SEGMENTS = 8  # in the scratch space, so that a small one is used too
DECODED_BYTES = 256 << 20  # in memory at once


def decode(job: Job, backbone: Path, probed: Path, frames: Path) -> None:
    spec = read_spec(backbone)
    # Snakemake deletes the output before a rerun. Under this name, a killed job's frames are found again.
    partial = frames.with_name(f".{frames.name}.{store_name(spec)}")
    for other in set(frames.parent.glob(f".{frames.name}.*")) - {partial}:
        remove(other)
    for draft in partial.glob(".*.part"):
        remove(draft)
    partial.mkdir(exist_ok=True)
    # This job cannot tell which device extraction will get. That job decodes what its own store lacks.
    done = store.index(partial, *(job.config.feature_stores / name for name in store_names(spec)))
    spans = {key: span for key, span in _spans(job, probed).items() if key not in done}
    failures: dict[str, Failure] = {}
    limit = 1e9 * job.config.scratch_gb

    with (
        closing(_decoded(job, spec, spans, failures)) as entries,
        progress_bar("decode", len(spans), "clip") as progress,
    ):
        for batch in store.batches(entries, limit / LEAST_SEGMENTS):
            if not claim_room(partial, sum(entry.rows.nbytes for entry in batch), len(batch), limit):
                logger.info("scratch_gb is used up, so extraction decodes the rest of %s.", job.shard)
                break
            store.write_segment(partial, batch)
            progress.update(len(batch))
    # Extraction tries the other transient failures again, but does not keep a GPU waiting for a timeout.
    late = [key for key, one in failures.items() if one.reason == timed_out(job.config.decode_timeout)]
    problems = {key: one.reason for key, one in failures.items() if key in late or not one.is_transient}
    write_document(partial / "problems.json", "problems", {"problems": problems, "timed_out": late})
    remove(frames)
    partial.replace(frames)


def extract(job: Job, backbone: Path, probed: Path, frames: Path, stored: Path) -> None:
    spec, device = read_spec(backbone), device_type(job.config.device)
    features = job.config.feature_stores / store_name(spec, device)
    decoded = read_document(frames / "problems.json", "problems")
    late = decoded["timed_out"]
    failures = {key: Failure(text, is_transient=key in late) for key, text in decoded["problems"].items()}
    spans, places = _spans(job, probed), store.index(features)
    if new := {key: span for key, span in spans.items() if key not in places and key not in failures}:
        entries = _frames(job, spec, frames, new, failures)
        store.append(features, _features(job, spec, device, entries, len(new)))
        places = store.index(features)
    for key in failures.keys() & spans.keys():
        job.note_failure(spans[key], failures[key])
    problems = {key: failure.reason for key, failure in failures.items()}
    # Snakemake deletes the folder only if it lives to see this job end.
    for path in (*frames.glob("*.zarr"), frames / CLAIM):
        remove(path)
    warnings = {key: places[key].warning for key in sorted(spans) if key in places and places[key].warning}
    write_document(stored, "manifest", {"store": features.name, "problems": problems, "warnings": warnings})


def import_features(job: Job, file: Path, stored: Path) -> None:
    """Copy them into a store, keyed by the names that they came with."""
    from lstm_ls.features.imported import read_features

    with atomic(stored) as draft:
        store.append(draft, read_features(file))


def _spans(job: Job, probed: Path) -> dict[str, Span]:
    """By key, the shard's clips whose first frame decodes."""
    return {item.key: job.span(item) for item in read_probed(probed) if item.key}


def _decoded(
    job: Job, spec: BackboneSpec, spans: Mapping[str, Span], failures: dict[str, Failure]
) -> Generator[store.Entry, None, None]:
    """A clip that fails is added to `failures`."""
    found = decode_clips(
        list(spans.values()),
        spec.sampling,
        spec.geometry,
        workers=job.threads,
        timeout=job.config.decode_timeout,
        scheduler=job.config.dask_scheduler,
    )
    with closing(found):
        for key, frames in zip(spans, found, strict=True):
            if isinstance(frames, Failure):
                failures[key] = frames
            else:
                yield store.Entry(key, frames.pixels, frames.warning)


def _frames(
    job: Job, spec: BackboneSpec, frames: Path, spans: Mapping[str, Span], failures: dict[str, Failure]
) -> Iterator[store.Entry]:
    """The frames of these clips. Any that the scratch space lacks, or holds damaged, are decoded here."""
    lacking = dict(spans)
    for entry in store.read_keys(frames, spans):
        del lacking[entry.key]
        yield entry
    keys, count = list(lacking), max(job.threads, DECODED_BYTES // spec.clip_bytes)
    for first in range(0, len(keys), count):
        # All at once, so that the decoders and the backbone take turns on the job's cores.
        yield from list(
            _decoded(job, spec, {key: spans[key] for key in keys[first : first + count]}, failures)
        )


def _features(
    job: Job, spec: BackboneSpec, device: str, frames: Iterator[store.Entry], count: int
) -> Iterator[store.Entry]:
    # Imported here, so that a shard with nothing new does not wait for torch.
    from lstm_ls.features.extraction import Extractor, pinned_weights
    from lstm_ls.runtime.devices import choose_device

    keep_freed_memory(store.SEGMENT_BYTES // 2)  # that of activations, but not of segments
    file = pinned_weights(spec, job.step.one("weights").settings["model"])
    extractor = Extractor(spec, file, choose_device(device), job.config.allow_import)
    with progress_bar("extract", count, "clip") as progress:
        for entry in frames:
            yield store.Entry(entry.key, extractor(entry.rows), entry.warning)
            progress.update()
