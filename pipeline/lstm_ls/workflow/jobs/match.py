"""Giving a video the decisions that were made on another file of the same footage."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lstm_ls.collection.decisions import Fingerprint, mark_reviewed, read_fingerprints, reviews_file
from lstm_ls.collection.fingerprints import distance, is_as_long, keep_fingerprints, take_fingerprints
from lstm_ls.collection.memo import recall, remembered
from lstm_ls.collection.places import content_of
from lstm_ls.collection.table import printable
from lstm_ls.data.names import stem
from lstm_ls.runtime.errors import listing
from lstm_ls.storage.documents import write_document
from lstm_ls.video.requests import Failure
from lstm_ls.workflow.inventory import Probed, read_probed
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.scenes import duration_store, durations_of
from lstm_ls.workflow.steps import STAGES

logger = logging.getLogger(__name__)


def match(job: Job, videos: Path, every_shard: Files, probed: Path) -> None:
    """Only decisions whose own file has left the project move, and only to a video that has none."""
    items, reviews = read_probed(videos), reviews_file(job.step.dataset)
    names = {content_of(one.place): one.video for one in job.plan.decisions(job.step.dataset).values()}
    mark_reviewed(reviews)
    reviewed = {_content(item): job.span(item) for item in items if item.key and _content(item) in names}
    keep_fingerprints(reviews, reviewed, workers=job.threads, timeout=job.config.decode_timeout)

    present = {_content(item) for item in read_probed(*every_shard)}
    absent = {content: name for content, name in names.items() if content not in present}
    others = [item for item in items if item.key and _content(item) not in names]
    found = dict(_matches(job, others, absent)) if absent else {}
    if found:
        lines = [f"{item.video}, reviewed as {absent[content]}" for item, content in found.items()]
        logger.debug("These files keep their reviews:\n%s", listing(lines, len(lines)))
    records = [item._replace(place=found.get(item, item.place))._asdict() for item in items]
    write_document(probed, "probe", {"items": records})


def _content(item: Probed) -> str:
    return item.place or item.key or item.failed_key or ""


def _matches(job: Job, items: Sequence[Probed], absent: Mapping[str, str]) -> Iterator[tuple[Probed, str]]:
    """Items, each with the absent video that it is most like. `absent` holds names by content hash."""
    known = read_fingerprints(reviews_file(job.step.dataset), list(absent))
    # A file that changed before it had a fingerprint is known by its name and its duration alone.
    cached = recall(duration_store(job), absent.keys() - known.keys())
    lengths = cached | {content: one.duration for content, one in known.items()}
    durations, candidates = durations_of(job, items), {}
    for item in items:
        if not isinstance(duration := durations[str(item.key)], Failure):
            candidates[item] = [one for one, length in lengths.items() if is_as_long(length, duration)]
    fingerprints = _fingerprints(job, [item for item, some in candidates.items() if known.keys() & some])

    for item, contents in candidates.items():
        ranked = []
        for content in contents:
            has_its_name, own = stem(absent[content]) == stem(printable(item.video)), fingerprints.get(item)
            if content in cached:
                apart = 0.0 if has_its_name else None
            else:
                apart = own and distance(known[content], own, has_its_name=has_its_name)
            if apart is not None:
                ranked.append((not has_its_name, apart, content))
        if ranked:
            yield item, min(ranked)[-1]


def _fingerprints(job: Job, items: Sequence[Probed]) -> dict[Probed, Fingerprint]:
    spans = {str(item.key): job.span(item) for item in items}

    def take(keys: list[str]) -> Iterator[tuple[float, str] | Failure]:
        some = [spans[key] for key in keys]
        taken = take_fingerprints(some, workers=job.threads, timeout=job.config.decode_timeout)
        for span, one in zip(some, taken, strict=True):
            if isinstance(one, Failure):
                job.note_failure(span, one)
            yield one if isinstance(one, Failure) else (one.duration, one.pixels.hex())

    found = remembered(job.config.cache_dir / "fingerprints" / str(STAGES["match"].version), spans, take)
    return {
        item: Fingerprint(one[0], bytes.fromhex(one[1]))
        for item in items
        if not isinstance(one := found[str(item.key)], Failure)
    }
