"""Recognising reviewed footage after it was retagged, remuxed or encoded again.

A decision names its video by a hash of the file. So each reviewed video also leaves a fingerprint in the
review file: its duration, and a few tiny frames.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from lstm_ls.collection.decisions import Fingerprint, add_fingerprint, fingerprinted
from lstm_ls.video.clips import decode_clips, probe_clips
from lstm_ls.video.requests import Failure, Geometry, Sampling, Span

# Stored fingerprints have these sizes, so they cannot change.
FRAMES, SIDE = 16, 12
DURATION_TOLERANCE = 0.25  # seconds; containers and frame rates differ in where a video ends
# The rest are root mean squares of pixel values, which go from 0 to 255.
PICTURE_TOLERANCE = 8.0  # between two videos' mean frames
NOISE = 1.0  # what encoding adds to a frame
MOTION_TOLERANCE = 0.5  # as a share of how far the frames are from their mean
KEPT_FRAMES = 13  # the others may fall on either side of a cut


def take_fingerprints(
    spans: Sequence[Span], *, workers: int, timeout: float
) -> Iterator[Fingerprint | Failure]:
    sampling, geometry = Sampling(FRAMES, 1), Geometry((SIDE, SIDE), (SIDE, SIDE), "bilinear")
    probes = list(probe_clips(spans, workers=workers, timeout=timeout))
    with closing(decode_clips(spans, sampling, geometry, workers=workers, timeout=timeout)) as decoded:
        for probe, frames in zip(probes, decoded, strict=True):
            if isinstance(probe, Failure):
                yield probe
            elif isinstance(frames, Failure):
                yield frames
            else:
                yield Fingerprint(probe.duration, frames.pixels.tobytes())


def keep_fingerprints(reviews: Path, spans: Mapping[str, Span], *, workers: int, timeout: float) -> None:
    """Add those that the review file lacks. `spans` are by content hash. One that fails is left for later."""
    contents = sorted(spans.keys() - fingerprinted(reviews))
    found = take_fingerprints([spans[one] for one in contents], workers=workers, timeout=timeout)
    for content, fingerprint in zip(contents, found, strict=True):
        if not isinstance(fingerprint, Failure):
            add_fingerprint(reviews, content, fingerprint)


def is_as_long(first: float, second: float) -> bool:
    return abs(first - second) <= DURATION_TOLERANCE


def distance(reviewed: Fingerprint, other: Fingerprint, *, has_its_name: bool) -> float | None:
    """How far apart two fingerprints of the same footage are; None, if they are of different footage.

    Two takes from a fixed camera have the same mean frame, so what moves must agree too. Where nothing
    moves, the pictures cannot tell two takes apart, and the file must have kept its name.
    """
    if not is_as_long(reviewed.duration, other.duration):
        return None
    ours, theirs = (np.frombuffer(one.pixels, np.uint8).reshape(FRAMES, -1) for one in (reviewed, other))
    picture = float(_rms(ours.mean(0) - theirs.mean(0)))
    if picture > PICTURE_TOLERANCE:
        return None
    motion, mismatch = _variation(ours), _variation(ours.astype(float) - theirs)
    if mismatch > NOISE * has_its_name + MOTION_TOLERANCE * motion or (motion < NOISE and not has_its_name):
        return None
    return picture + mismatch


def _variation(frames: np.ndarray) -> float:
    """How far the frames are from their median, leaving out the few that are farthest."""
    return float(_rms(np.sort(_rms(frames - np.median(frames, 0)))[:KEPT_FRAMES]))


def _rms(values: np.ndarray) -> np.ndarray:
    found: np.ndarray = np.sqrt(np.mean(np.square(values), -1))
    return found
