"""Finding each video's decisions, also those that were made on another file of the same footage."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path

from lstm_ls.collection.decisions import Decision, Fingerprint, mark_reviewed, read_fingerprints, reviews_file
from lstm_ls.collection.fingerprints import is_as_long, is_same_footage, keep_fingerprints, take_fingerprints
from lstm_ls.collection.scene_ids import content_of, span_of
from lstm_ls.collection.table import printable
from lstm_ls.data.inventory import Probed, read_probed
from lstm_ls.data.names import without_suffix
from lstm_ls.features.store import read_keys
from lstm_ls.runtime.errors import Failure, listing
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.documents import write_document
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.scenes import duration_cache, durations_of
from lstm_ls.workflow.planning.steps import STAGES

logger = logging.getLogger(__name__)

Part = tuple[Probed, str]  # a video, and the place of a scene that it may have, or a whole video's hash


def match(job: Job, probed: Path, every_shard: Files, matched: Path) -> None:
    """A decision goes to another file only when its own has left the project."""
    items, reviews = read_probed(probed), reviews_file(job.step.dataset)
    mark_reviewed(reviews)
    by_content = defaultdict[str, list[Decision]](list)
    for decision in job.plan.decisions(job.step.dataset).values():
        by_content[content_of(decision.place)].append(decision)
    present = {_content(item) for item in read_probed(*every_shard)}
    absent = {content: own for content, own in by_content.items() if content not in present}

    usable = [item for item in items if item.key]
    found = {item: list(by_content.get(_content(item), ())) for item in usable}
    if inherited := list(_inherited(job, usable, absent) if absent else ()):
        lines = dict.fromkeys(f"{item.video}, reviewed as {one.video}" for item, one in inherited)
        logger.info("These files have changed, and keep their reviews:\n%s", listing(list(lines), 5))
    for item, decision in inherited:
        found[item].append(decision)

    spans = {
        place: span_of(place, job.span(item))
        for item, decisions in found.items()
        for decision in decisions
        for place in (content_of(decision.place), decision.place)
    }
    for span, failure in keep_fingerprints(reviews, spans, job.threads, job.config.decode_timeout):
        job.note_failure(span, failure)
    records = [
        {
            "video": item.video,
            "start": item.start,
            "end": item.end,
            "reviewed": [one.place for one in sorted(own)],
        }
        for item, own in found.items()
        if own
    ]
    write_document(matched, "match", {"items": records})


def _content(item: Probed) -> str:
    return item.scene_id or item.key or item.failed_key or ""


def _inherited(
    job: Job, items: Sequence[Probed], absent: Mapping[str, Sequence[Decision]]
) -> Iterator[tuple[Probed, Decision]]:
    """The decisions of `absent` videos, by content hash, that apply to these items.

    The whole video must be the same footage, and so must the decision's own scene.
    """
    places = [*absent, *(one.place for decisions in absent.values() for one in decisions)]
    known = read_fingerprints(reviews_file(job.step.dataset), places)
    # A file that changed before it had a fingerprint is known by its path and its duration alone.
    lengths = _earlier_durations(job, absent.keys() - known.keys())
    lengths |= {content: known[content].duration for content in absent.keys() & known.keys()}
    paths = {content: {without_suffix(one.video) for one in absent[content]} for content in lengths}
    durations = durations_of(job, items)
    has_its_name = {
        (item, content): without_suffix(printable(item.video)) in paths[content]
        for item in items
        if not isinstance(duration := durations[str(item.key)], Failure)
        for content, length in lengths.items()
        if is_as_long(length, duration)
    }
    wholes = _same(job, has_its_name, known)
    scenes = {(item, one.place): one for item, content in wholes for one in absent[content]}
    for item, place in _same(job, dict.fromkeys(scenes, True), known):
        yield item, scenes[item, place]


def _earlier_durations(job: Job, keys: Set[str]) -> dict[str, float]:
    """Return the cached durations of videos that are gone.

    Migration: reviews that have no fingerprints yet come with durations in a Zarr store.
    """
    stored = read_keys(job.config.cache_dir / "durations" / "1", keys)
    return {one.key: json.loads(one.rows.tobytes()) for one in stored} | duration_cache(job).get(keys)


def _same(job: Job, has_its_name: Mapping[Part, bool], known: Mapping[str, Fingerprint]) -> list[Part]:
    """The parts that look as their place's fingerprint does. Where it has none, the name decides."""
    spans = {part: span_of(part[1], job.span(part[0])) for part in has_its_name if part[1] in known}
    keys = {part: f"{part[0].key} {span.start} {span.end}" for part, span in spans.items()}
    by_key = {keys[part]: span for part, span in spans.items()}

    def take(new: list[str]) -> Iterator[tuple[float, str] | Failure]:
        some = [by_key[key] for key in new]
        for span, one in zip(
            some, take_fingerprints(some, job.threads, job.config.decode_timeout), strict=True
        ):
            if isinstance(one, Failure):
                job.note_failure(span, one)
            yield one if isinstance(one, Failure) else (one.duration, one.pixels.hex())

    cached = Cache(job.config.cache_dir, "fingerprints", STAGES["match"].version).get_or_compute(by_key, take)
    taken = {
        key: Fingerprint(one[0], bytes.fromhex(one[1]))
        for key, one in cached.items()
        if not isinstance(one, Failure)
    }

    def is_same(part: Part) -> bool:
        if part not in keys:
            return has_its_name[part]
        own = taken.get(keys[part])
        return own is not None and is_same_footage(known[part[1]], own, has_its_name=has_its_name[part])

    return list(filter(is_same, has_its_name))
