"""Choosing the scenes of an export, with the rule that left out each of the others."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from lstm_ls.collection.cutting import ROUNDING, Cut, fitted, longest_shot, with_ends
from lstm_ls.collection.duplicates import LEAST_MOTION, without_copies
from lstm_ls.collection.search import Hit, Index
from lstm_ls.collection.table import REJECTED, REVIEWER, Scene, Where
from lstm_ls.config.export import CLIP_FORMS, ExportSettings
from lstm_ls.features.camera import measure_movement
from lstm_ls.features.extractors import load_extractor
from lstm_ls.features.spec import MOTION_SPEC, BackboneSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.clips import decode_clips
from lstm_ls.video.requests import Frames, Span

# By rule, in the order in which they apply.
REASONS = {
    "rejected": "rejected by a reviewer",
    "caption": "without a caption",
    "scenes": "not among the given scenes",
    "video": "not matching --video",
    "reviewed": "excluded by the --reviewed filter",
    "seconds": "too short or too long",
    "text": "title cards or slides",
    "static": "frozen or nearly still",
    "duplicates": "copies",
    "query": "not matching the search well",
    "top": "beyond --top",
}


@dataclass
class Selection:
    """The scenes that are taken, each with the part that is cut out, and the others with their rule."""

    chosen: dict[Scene, Cut]  # by video and time, or the best match first
    left_out: dict[Scene, str] = field(default_factory=dict)
    videos: set[str] | None = None  # those that `video` names; None is all

    def keep(self, rule: str, is_kept: Callable[[Scene], object]) -> None:
        self.left_out |= {scene: rule for scene in self.chosen if not is_kept(scene)}
        self.chosen = {scene: cut for scene, cut in self.chosen.items() if scene not in self.left_out}

    def summary(self) -> str:
        """Return how many scenes each rule left out, as in "2 copies, 1 beyond --top"."""
        counts = Counter(self.left_out.values())
        return ", ".join(f"{counts[rule]:,} {reason}" for rule, reason in REASONS.items() if counts[rule])


@dataclass(frozen=True)
class Selector:
    """Applies an export's settings. The two functions are called only if the settings need them."""

    settings: ExportSettings
    videos: Path
    workers: int
    timeout: float
    search: Callable[[Collection[Scene]], list[Hit]]  # ranks these scenes for the settings' query
    open_index: Callable[[], Index]

    def select(self, scenes: Sequence[Scene], only: Container[Where] | None = None) -> Selection:
        """Select among scenes that have their decisions applied, or among those of them in `only`."""
        settings, is_clips = self.settings, self.settings.format in CLIP_FORMS
        found = Selection({one: longest_shot(one) if is_clips else Cut(one.start, one.end) for one in scenes})
        found.keep("rejected", lambda scene: scene.by != REJECTED)
        found.keep("caption", lambda scene: scene.caption and not scene.error)
        if not found.chosen:  # the export still removes what was rejected
            return found
        if only is not None:
            found.keep("scenes", lambda scene: scene[:3] in only)
        if settings.video:
            found.videos = named = _videos_named(settings.video, scenes)
            found.keep("video", lambda scene: scene.video in named)
        if settings.reviewed is not None:
            found.keep("reviewed", lambda scene: (scene.by == REVIEWER) == settings.reviewed)
        if found.chosen and (settings.seconds or (is_clips and settings.fps)):
            self._fit_lengths(found, is_clips)
        if found.chosen and "text" in settings.skip:
            self._leave_out_cards(found)
        if "static" in settings.skip:
            self._leave_out_stills(found)
        if "duplicates" in settings.skip:
            _leave_out_copies(found, {})
        if found.chosen and (settings.query is not None or settings.image is not None):
            self._rank(found)
        if settings.top:
            found.keep("top", set(list(found.chosen)[: settings.top]).__contains__)
        if not found.chosen:
            hint = " To export the closest matches anyway, add --weak --top N." * (
                "query" in found.left_out.values()
            )
            raise UserError(f"Nothing was written, since every scene is left out: {found.summary()}.{hint}")
        return found

    def _fit_lengths(self, found: Selection, is_clips: bool) -> None:
        """Leave out what is too short. What is too long is trimmed for a clip, and otherwise left out."""
        (least, most), cuts = self.lengths, with_ends(found.chosen, self.videos, self.workers, self.timeout)
        fits = {
            scene: fit
            for scene, cut in cuts.items()
            if (fit := fitted(cut, least, most, self.settings.fps if is_clips else None))
            and (is_clips or (cut.seconds or 0) <= most + ROUNDING)
        }
        if not fits:
            lengths = [cut.seconds or 0 for cut in cuts.values()]
            raise UserError(
                "Nothing was written, since no scene fits --seconds and --fps. "
                f"{'Their longest shots' if is_clips else 'They'} last from {min(lengths):.1f} to "
                f"{max(lengths):.1f} s."
            )
        found.keep("seconds", fits.__contains__)
        found.chosen = fits

    @property
    def lengths(self) -> tuple[float, float]:
        """The least and the most seconds."""
        least, most = self.settings.seconds or (0, None)
        return least, most or math.inf

    def _leave_out_cards(self, found: Selection) -> None:
        index = self.open_index()
        is_card = dict.fromkeys(index.title_cards(found.chosen), True)
        for scene, pixels in self._clips_of_joined(found, index.backbone):
            is_card[scene] = index.shows_title_card(pixels)
        found.keep("text", lambda scene: not is_card.get(scene))

    def _leave_out_stills(self, found: Selection) -> None:
        motion = {scene: scene.motion for scene in found.chosen if scene.motion is not None}
        for scene, pixels in self._clips_of_joined(found, MOTION_SPEC):
            motion[scene] = measure_movement(load_extractor(MOTION_SPEC, None, "cpu", ())(pixels)).motion
        found.keep("static", lambda scene: motion.get(scene, math.inf) >= LEAST_MOTION)

    def _clips_of_joined(self, found: Selection, spec: BackboneSpec) -> Iterator[tuple[Scene, np.ndarray]]:
        """Yield the frames of each clip that is one of its scene's shots. Stored features are of them all."""
        spans = {
            scene: Span(span.path, cut.start, cut.end)
            for scene, cut in found.chosen.items()
            if self.settings.format in CLIP_FORMS
            and scene.shots
            and isinstance(span := scene.span(self.videos), Span)
        }
        decoded = decode_clips(
            list(spans.values()), spec.sampling, spec.geometry, workers=self.workers, timeout=self.timeout
        )
        with closing(decoded):
            for scene, frames in zip(spans, decoded, strict=True):
                if isinstance(frames, Frames):  # the export will report the others
                    yield scene, frames.pixels

    def _rank(self, found: Selection) -> None:
        hits = [hit for hit in self.search(found.chosen) if hit.is_good or self.settings.weak]
        ranks = {hit.scene.key: rank for rank, hit in enumerate(hits)}
        _leave_out_copies(found, ranks)  # only now, since a copy's speech or caption may be what matches
        found.keep("query", lambda scene: scene.key in ranks)
        found.chosen = dict(sorted(found.chosen.items(), key=lambda item: ranks[item[0].key]))


def _leave_out_copies(found: Selection, ranks: Mapping[str | None, int]) -> None:
    """Keep one scene of each set of copies: the best by the `ranks` of their keys, or else the original."""
    order = sorted(found.chosen, key=lambda one: (ranks.get(one.key, math.inf), one.duplicate_of is not None))
    found.keep("duplicates", set(without_copies(order)).__contains__)


def _videos_named(patterns: Sequence[str], scenes: Sequence[Scene]) -> set[str]:
    """Return the scenes' videos that have one of these paths, folders or shell patterns."""
    videos, named = {scene.video for scene in scenes}, set[str]()
    for pattern in patterns:
        path = Path(pattern).as_posix()
        own = {video for video in videos if video == path or video.startswith(f"{path}/")}
        if not (own := own or {video for video in videos if fnmatchcase(video, path)}):
            raise UserError(
                f"--video: no video matches '{pattern}'. Give a path below the video folder, as in "
                f"'{min(videos)}', or a pattern with *."
            )
        named |= own
    return named
