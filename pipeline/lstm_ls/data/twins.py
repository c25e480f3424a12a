"""Find twins: video files that show the same footage reversed, mirrored or both, whatever their names.

Twins may be encoded and sized differently. They must match in what moves, since all clips of a fixed camera
have one background, and in the detail of a frame, since drawn shapes can move alike.
"""

import base64
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lstm_ls.data.entries import Findings
from lstm_ls.runtime.errors import Failure
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.cache import Cache
from lstm_ls.storage.digests import file_state
from lstm_ls.video.clips import ask_of_clips
from lstm_ls.video.requests import Span

VERSION = 1  # of the cached fingerprints
MOST_SECONDS = 60  # a longer file is not compared, since every frame is decoded
MEANS, MIDDLE = (8, 8), (4, 32)  # how many pictures a fingerprint has of each kind, and their side
REQUEST = (MEANS, MIDDLE, MOST_SECONDS)
FLIPS = ((0,), (2,), (0, 2))  # of the axes (time, y, x): reversed, mirrored, and both

# Twins made with ffmpeg differ by up to 0.18 of their motion, and unrelated real clips by 0.49 or more.
MOTION_TOLERANCE = 0.3
# In grey levels, of 255. The frames of twins differ by up to 3.6 overall, and by 12 at the worst pixel.
FRAME_TOLERANCE, PIXEL_TOLERANCE = 5, 16
LEAST_MOTION = 0.05

# A clip is compared only with its nearest neighbours in a random projection of the motion.
DIMENSIONS, NEIGHBOURS = 16, 8


class Fingerprint(NamedTuple):
    """A video as `video.miniature` shrinks it. Both arrays have the axes (time, y, x)."""

    means: np.ndarray
    middle: np.ndarray

    @property
    def motion(self) -> np.ndarray:
        """The mean pictures without what they have in common."""
        return self.means - self.means.mean(0)

    def flipped(self, axes: tuple[int, ...]) -> "Fingerprint":
        return Fingerprint(np.flip(self.means, axes), np.flip(self.middle, axes))


@dataclass(frozen=True)
class TwinSearch:
    """How to look for twins. `timeout` is for one file, and `seconds` for all of them."""

    workers: int
    timeout: float
    cache_dir: Path | None = None
    on_failure: Callable[[Span, Failure], None] | None = None
    seconds: float = inf

    def find(self, folder: Path, videos: Collection[str], findings: Findings) -> list[list[str]]:
        """Return the groups of twins among some files of `folder`, sorted. A broken file has no twin."""
        deadline, fingerprints = time.monotonic() + self.seconds, {}
        with progress_bar("twins", len(videos), "clip") as progress:
            for video, stored in self._stored(folder, sorted(videos)):
                if stored:
                    fingerprints[video] = _unpacked(stored)
                progress.update()
                if time.monotonic() > deadline and progress.done < len(videos):
                    findings.note(
                        f"Only {progress.done:,} of {len(videos):,} videos were searched for reversed or "
                        "mirrored copies, to save time. A run searches them all, so its split may differ."
                    )
                    break
        return group_twins(fingerprints)

    def _stored(self, folder: Path, videos: list[str]) -> Iterator[tuple[str, list[str] | None]]:
        """Yield each file's fingerprint as it is cached, or None if the file is too long or broken."""
        cache = Cache(self.cache_dir, "twins", VERSION, *REQUEST) if self.cache_dir else None
        keys = {}
        for video in videos:
            with suppress(OSError):  # probing reports a file that cannot be read
                keys[video] = f"{(folder / video).absolute()} {file_state(folder / video)}"
        known = cache.get(keys.values()) if cache else {}
        yield from ((video, known[key]) for video, key in keys.items() if key in known)
        new = {video: Span(folder / video) for video, key in keys.items() if key not in known}
        answers = ask_of_clips(
            "miniature", list(new.values()), *REQUEST, workers=self.workers, timeout=self.timeout
        )
        with closing(answers):
            for (video, span), answer in zip(new.items(), answers, strict=True):
                stored = None
                if not isinstance(answer, Failure):
                    stored = answer and _packed(Fingerprint(*answer))
                    if cache:
                        cache.put(keys[video], stored)
                elif self.on_failure:
                    self.on_failure(span, answer)
                yield video, stored


def group_twins(fingerprints: Mapping[str, Fingerprint]) -> list[list[str]]:
    """Return the groups of names whose fingerprints are twins, sorted. A still picture has no twin."""
    names = sorted(name for name, one in fingerprints.items() if _rms(one.motion) > LEAST_MOTION)
    if len(names) < 2:
        return []
    # SciPy is slow to load, and most readings of captions never come here.
    from scipy.cluster.hierarchy import DisjointSet
    from scipy.spatial import KDTree

    moving = [fingerprints[name] for name in names]
    projection = np.random.default_rng(0).normal(0, DIMENSIONS**-0.5, (moving[0].means.size, DIMENSIONS))

    def point(one: Fingerprint) -> np.ndarray:
        return one.motion.ravel() @ projection / np.linalg.norm(one.motion)

    tree, groups = KDTree([point(one) for one in moving]), DisjointSet(names)
    for axes in FLIPS:
        points = [point(one.flipped(axes)) for one in moving]
        # Twice the tolerance, since the projection may stretch a distance.
        distances, nearest = tree.query(points, NEIGHBOURS, distance_upper_bound=2 * MOTION_TOLERANCE)
        for number, place in np.argwhere(np.isfinite(distances)):
            other = nearest[number, place]
            if _is_twin(moving[number], moving[other], axes):
                groups.merge(names[number], names[other])
    return sorted(sorted(group) for group in groups.subsets() if len(group) > 1)


def _is_twin(one: Fingerprint, other: Fingerprint, axes: tuple[int, ...]) -> bool:
    flipped = one.flipped(axes)
    # Where a flip changes little, as in clips that all fade in and out, a likeness proves little.
    scale = min(_rms(one.motion), _rms(one.means - flipped.means))
    if _rms(flipped.motion - other.motion) >= MOTION_TOLERANCE * scale:
        return False
    # Any two of the middle frames will do, since ffmpeg may drop or repeat a few.
    differences = (frame.astype(float) - match for frame in flipped.middle for match in other.middle)
    return any(_rms(gap) <= FRAME_TOLERANCE and np.abs(gap).max() <= PIXEL_TOLERANCE for gap in differences)


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _packed(fingerprint: Fingerprint) -> list[str]:
    arrays = (fingerprint.means.astype("<f4"), fingerprint.middle.round().astype(np.uint8))
    return [base64.b64encode(array.tobytes()).decode() for array in arrays]


def _unpacked(stored: list[str]) -> Fingerprint:
    means, middle = map(base64.b64decode, stored)
    return Fingerprint(
        np.frombuffer(means, "<f4").reshape(*MEANS, -1),
        np.frombuffer(middle, np.uint8).reshape(*MIDDLE, -1),
    )
