"""Finding the scenes that are copies of each other, also after they were encoded again or resized.

Two takes from one camera look alike, so a copy must also be as long as its original, and move as it does.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from lstm_ls.collection.table import Scene
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.camera import MOVING

LENGTH_TOLERANCE = 0.25  # seconds; frame rates differ in where a scene ends
SAME_PICTURE, SAME_STILL = 0.9, 0.97  # cosines of the search's vectors; a still has no movement to check
SAME_MOVEMENT = 0.3  # the correlation, over time, of the features of the backbone `motion`
SAME_WORDS = 0.5  # the share of two scenes' spoken words that both have
LEAST_MOTION = 0.002  # the `motion` below which a scene is frozen or nearly still
BLOCK = 256  # scenes that are compared with the others at once


def with_duplicates(
    scenes: Sequence[Scene], pictures: Mapping[str, np.ndarray], movement: Callable[[str], np.ndarray]
) -> list[Scene]:
    """Give each copy its `duplicate_of`. The original is in the file with the highest bit rate.

    `pictures` has unit vectors by key, and `movement` returns a key's features of the backbone `motion`.
    A scene that has no vector is a copy only if its file is one, byte for byte.
    """
    lengths = {scene.video: scene.end or 1 for scene in scenes}  # the last scene's end
    ranked = sorted((one for one in scenes if one.key), key=lambda one: -(one.size or 0) / lengths[one.video])
    by_key: dict[str, Scene] = {}
    for scene in ranked:
        by_key.setdefault(str(scene.key), scene)
    compared = [scene for key, scene in by_key.items() if key in pictures and scene.motion is not None]
    originals = dict(by_key)
    for scene, others in _lookalikes(compared, pictures):
        for other, cosine in others:
            if originals[str(other.key)] is other and _is_copy(scene, other, cosine, movement):
                originals[str(scene.key)] = other
                break
    return [
        scene._replace(duplicate_of=original.label)
        if (original := originals.get(scene.key or "", scene)) is not scene
        else scene
        for scene in scenes
    ]


def without_copies(scenes: Iterable[Scene]) -> list[Scene]:
    """Return the first scene of each set of copies, in order."""
    seen, found = set[str | None](), []
    for scene in scenes:
        # A table from an earlier release has no `duplicate_of`, but equal files have equal keys.
        names = {scene.duplicate_of or scene.label, scene.key}
        if seen.isdisjoint(names):
            found.append(scene)
        seen |= names - {None}
    return found


def _lookalikes(
    scenes: Sequence[Scene], pictures: Mapping[str, np.ndarray]
) -> Iterator[tuple[Scene, Iterator[tuple[Scene, float]]]]:
    """Yield each scene in order, with the earlier ones that are as long and look like it, and their cosines.

    A clip that is a whole file has no known length, and is compared with all such.
    """
    lengths = np.array([0 if one.end is None else one.end - (one.start or 0) for one in scenes])
    order = np.argsort(lengths, kind="stable")
    lengths, vectors = lengths[order], np.array([pictures[str(scenes[n].key)] for n in order], np.float32)
    found = defaultdict[int, list[tuple[int, float]]](list)
    for start in range(0, len(order), BLOCK):
        own = lengths[start : start + BLOCK]
        first, last = np.searchsorted(lengths, [own[0] - LENGTH_TOLERANCE, own[-1] + LENGTH_TOLERANCE])
        for at, cosines in enumerate(vectors[start : start + BLOCK] @ vectors[first:last].T, start):
            near = first + np.flatnonzero(cosines >= SAME_PICTURE)
            near = near[(order[near] < order[at]) & (abs(lengths[near] - lengths[at]) < LENGTH_TOLERANCE)]
            found[order[at]] = _some(order[near], cosines[near - first])
    for number, scene in enumerate(scenes):
        yield scene, ((scenes[other], cosine) for other, cosine in found[number])


def _some(numbers: np.ndarray, cosines: np.ndarray, count: int = 4) -> list[tuple[int, float]]:
    """Return the nearest few and the earliest few, since a fixed camera's scenes all look alike."""
    chosen = dict.fromkeys([*np.argsort(-cosines)[:count], *np.argsort(numbers)[:count]])
    return [(int(numbers[at]), float(cosines[at])) for at in chosen]


def _is_copy(scene: Scene, other: Scene, cosine: float, movement: Callable[[str], np.ndarray]) -> bool:
    ours, theirs = (set(tokenize(one.speech or "")) for one in (scene, other))
    if ours and theirs and len(ours & theirs) < SAME_WORDS * len(ours | theirs):
        return False
    if max(scene.motion or 0, other.motion or 0) < LEAST_MOTION:
        return cosine >= SAME_STILL
    return movement_correlation(movement(str(scene.key)), movement(str(other.key))) >= SAME_MOVEMENT


def movement_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return how alike two scenes' movements rise and fall, from -1 to 1."""
    ours, theirs = ((rows - rows.mean(0))[:, MOVING:].ravel() for rows in (first, second))
    return float(ours @ theirs / max(float(np.linalg.norm(ours) * np.linalg.norm(theirs)), 1e-12))
