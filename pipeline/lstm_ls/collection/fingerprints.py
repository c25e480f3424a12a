"""Recognising reviewed footage after it was retagged, remuxed or encoded again.

A decision names its video by a hash of the file. So each reviewed video, and each reviewed scene of it, also
leaves a fingerprint in the review file: its duration, and a few tiny frames.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from lstm_ls.collection.decisions import Fingerprint, add_fingerprint, fingerprinted
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.clips import decode_clips, probe_clips
from lstm_ls.video.requests import Geometry, Sampling, Span

# Stored fingerprints have these sizes, so they cannot change.
FRAMES, SIDE = 16, 12
DURATION_TOLERANCE = 0.25  # seconds; containers and frame rates differ in where a video ends
# The rest are root mean squares of pixel values, which go from 0 to 255.
PICTURE_TOLERANCE = 8.0  # between two videos' mean frames
NOISE = 1.0  # what encoding adds to a frame
MOTION_TOLERANCE = 0.5  # as a share of how far the frames are from their mean
STEP_TOLERANCE = 1.5  # for any one frame, as a multiple of the step to the next or previous one
KEPT_FRAMES = 13  # the others may fall on either side of a cut


def compute_fingerprints(
    spans: Sequence[Span], workers: int, timeout: float
) -> Iterator[Fingerprint | Failure]:
    # Stored fingerprints of HDR videos are not tone-mapped.
    sampling, geometry = Sampling(FRAMES, 1), Geometry((SIDE, SIDE), (SIDE, SIDE), "bilinear", tone_map=False)
    probes = list(probe_clips(spans, workers=workers, timeout=timeout))
    with closing(decode_clips(spans, sampling, geometry, workers=workers, timeout=timeout)) as decoded:
        for probe, frames in zip(probes, decoded, strict=True):
            if isinstance(probe, Failure):
                yield probe
            elif isinstance(frames, Failure):
                yield frames
            else:
                yield Fingerprint(probe.duration, frames.pixels.tobytes())


def store_fingerprints(
    reviews: Path, spans: Mapping[str, Span], workers: int, timeout: float
) -> list[tuple[Span, Failure]]:
    """Add the fingerprints that the review file lacks, and return those that failed.

    `spans` are by scene id, or by a whole video's content hash.
    """
    scene_ids, failed = sorted(spans.keys() - fingerprinted(reviews)), []
    found = compute_fingerprints([spans[scene_id] for scene_id in scene_ids], workers, timeout)
    for scene_id, fingerprint in zip(scene_ids, found, strict=True):
        if isinstance(fingerprint, Failure):
            failed.append((spans[scene_id], fingerprint))
        else:
            add_fingerprint(reviews, scene_id, fingerprint)
    return failed


def is_as_long(first: float, second: float) -> bool:
    return abs(first - second) <= DURATION_TOLERANCE


def is_same_footage(reviewed: Fingerprint, other: Fingerprint, *, has_its_name: bool) -> bool:
    """Return whether two fingerprints differ by no more than encoding, and a shift of a frame, explain.

    Two takes from a fixed camera have the same mean frame, so what moves must agree too. Where nothing moves,
    the pictures cannot tell two takes apart, and the file must have kept its name.
    """
    ours, theirs = (np.frombuffer(one.pixels, np.uint8).reshape(FRAMES, -1) for one in (reviewed, other))
    if (
        not is_as_long(reviewed.duration, other.duration)
        or _rms(ours.mean(0) - theirs.mean(0)) > PICTURE_TOLERANCE
    ):
        return False
    differences, motion = ours.astype(float) - theirs, _variation(ours)
    if _variation(differences) > NOISE * has_its_name + MOTION_TOLERANCE * motion:
        return False
    steps = np.pad(_rms(np.diff(ours.astype(float), axis=0)), 1)
    limits = 3 * NOISE + MOTION_TOLERANCE * motion + STEP_TOLERANCE * np.maximum(steps[:-1], steps[1:])
    are_frames_near = (_rms(differences - np.median(differences, 0)) <= limits).all()
    return bool(are_frames_near) and (has_its_name or motion >= NOISE)


def _variation(frames: np.ndarray) -> float:
    """Return how far the frames are from their median, leaving out the few that are farthest."""
    return float(_rms(np.sort(_rms(frames - np.median(frames, 0)))[:KEPT_FRAMES]))


def _rms(values: np.ndarray) -> np.ndarray:
    found: np.ndarray = np.sqrt(np.mean(np.square(values), -1))
    return found
