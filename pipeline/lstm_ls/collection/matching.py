"""Finding each video's decisions, also those that were made on another file of the same footage."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from lstm_ls.collection.decisions import Decision, Fingerprint, mark_reviewed, read_fingerprints
from lstm_ls.collection.fingerprints import (
    compute_fingerprints,
    is_as_long,
    is_same_footage,
    store_fingerprints,
)
from lstm_ls.collection.scene_ids import content_of, span_of
from lstm_ls.collection.table import printable
from lstm_ls.collection.video_folder import VideoFolder
from lstm_ls.data.inventory import Probed
from lstm_ls.data.names import without_suffix
from lstm_ls.features.store import read_keys
from lstm_ls.runtime.errors import Failure, listing
from lstm_ls.storage.cache import Cache

logger = logging.getLogger(__name__)

Part = tuple[Probed, str]  # a video, and the id of a scene that it may have, or a whole video's content hash


@dataclass(frozen=True)
class DecisionMatcher:
    videos: VideoFolder
    reviews: Path
    cache: Cache  # of the fingerprints of the present videos
    cache_dir: Path

    def match(
        self, items: Sequence[Probed], all_items: Iterable[Probed], decisions: Iterable[Decision]
    ) -> dict[Probed, list[str]]:
        """Return the ids of the decided scenes of each item that has any, and store their fingerprints.

        A decision goes to another file only when its own is not among `all_items`, those of every shard.
        """
        mark_reviewed(self.reviews)
        by_content = defaultdict[str, list[Decision]](list)
        for decision in decisions:
            by_content[content_of(decision.scene_id)].append(decision)
        present = set(map(_content, all_items))
        absent = {content: own for content, own in by_content.items() if content not in present}

        found = {item: list(by_content.get(_content(item), ())) for item in items if item.key}
        if inherited := list(self._inherited(list(found), absent) if absent else ()):
            lines = dict.fromkeys(f"{item.video}, reviewed as {one.video}" for item, one in inherited)
            logger.info("These files have changed, and keep their reviews:\n%s", listing(list(lines), 5))
        for item, decision in inherited:
            found[item].append(decision)

        videos = self.videos
        spans = {
            scene_id: span_of(scene_id, videos.span(item))
            for item, own in found.items()
            for decision in own
            for scene_id in (content_of(decision.scene_id), decision.scene_id)
        }
        for span, failure in store_fingerprints(self.reviews, spans, videos.workers, videos.timeout):
            videos.on_failure(span, failure)
        return {item: [one.scene_id for one in sorted(own)] for item, own in found.items() if own}

    def _inherited(
        self, items: Sequence[Probed], absent: Mapping[str, Sequence[Decision]]
    ) -> Iterator[tuple[Probed, Decision]]:
        """Yield the decisions of the `absent` videos, which are by content hash, that apply to these items.

        The whole video must be the same footage, and so must the decision's own scene.
        """
        scene_ids = [*absent, *(one.scene_id for decisions in absent.values() for one in decisions)]
        known = read_fingerprints(self.reviews, scene_ids)
        # A file that changed before it had a fingerprint is known by its path and its duration alone.
        lengths = self._earlier_durations(absent.keys() - known.keys())
        lengths |= {content: known[content].duration for content in absent.keys() & known.keys()}
        paths = {content: {without_suffix(one.video) for one in absent[content]} for content in lengths}
        durations = self.videos.durations(items)
        has_its_name = {
            (item, content): without_suffix(printable(item.video)) in paths[content]
            for item in items
            if not isinstance(duration := durations[str(item.key)], Failure)
            for content, length in lengths.items()
            if is_as_long(length, duration)
        }
        wholes = self._same_footage(has_its_name, known)
        scenes = {(item, one.scene_id): one for item, content in wholes for one in absent[content]}
        for item, scene_id in self._same_footage(dict.fromkeys(scenes, True), known):
            yield item, scenes[item, scene_id]

    def _earlier_durations(self, keys: Set[str]) -> dict[str, float]:
        """Return the cached durations of videos that are gone.

        Migration: reviews that have no fingerprints yet come with durations in a Zarr store.
        """
        stored = read_keys(self.cache_dir / "durations" / "1", keys)
        found = {one.key: json.loads(one.rows.tobytes()) for one in stored}
        return found | self.videos.duration_cache.get(keys)

    def _same_footage(
        self, has_its_name: Mapping[Part, bool], known: Mapping[str, Fingerprint]
    ) -> list[Part]:
        """Return the parts that match their scene's fingerprint. Where it has none, the file name decides."""
        videos = self.videos
        spans = {part: span_of(part[1], videos.span(part[0])) for part in has_its_name if part[1] in known}
        keys = {part: f"{part[0].key} {span.start} {span.end}" for part, span in spans.items()}
        by_key = {keys[part]: span for part, span in spans.items()}

        def compute(new: list[str]) -> Iterator[tuple[float, str] | Failure]:
            some = [by_key[key] for key in new]
            for one in videos.reporting(some, compute_fingerprints(some, videos.workers, videos.timeout)):
                yield one if isinstance(one, Failure) else (one.duration, one.pixels.hex())

        cached = self.cache.get_or_compute(by_key, compute)

        def is_same(part: Part) -> bool:
            if part not in keys:
                return has_its_name[part]
            if isinstance(own := cached[keys[part]], Failure):
                return False
            fingerprint = Fingerprint(own[0], bytes.fromhex(own[1]))
            return is_same_footage(known[part[1]], fingerprint, has_its_name=has_its_name[part])

        return list(filter(is_same, has_its_name))


def _content(item: Probed) -> str:
    return item.scene_id or item.key or item.failed_key or ""
