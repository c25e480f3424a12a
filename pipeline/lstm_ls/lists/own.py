"""Lists of a model's own candidates, ordered by their agreement with the clip's captions."""

from collections.abc import Sequence

import numpy as np

from lstm_ls.data.tokens import tokenize
from lstm_ls.lists.orders import DECIMALS
from lstm_ls.scoring.agreement import NgramWeights, Words, clip_means


def own_lists(
    beams: Sequence[Sequence[str]], captions: Sequence[Words], clips: np.ndarray, k: int, unpaired: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Each caption's members and distances, (captions + unpaired, k), with -1 for padding.

    `clips` holds each caption's row of `beams`, and that beam is its list. The candidates are numbered in
    their order, after the captions and the `unpaired` ones, which have no video and so no list.
    """
    candidates = [tokenize(text) for beam in beams for text in beam]
    vectors = NgramWeights(captions, clips).vectors([*captions, *candidates])
    targets = clip_means(vectors[: len(captions)], clips)
    targets.resize(len(beams), vectors.shape[1])  # the last clips' captions may hold no word
    rows, places = np.nonzero(np.arange(k) < np.array(list(map(len, beams)))[:, None])
    members, distances = (
        np.full((len(beams) + 1, k), -1, np.int32),
        np.full((len(beams) + 1, k), -1, np.float32),
    )
    members[rows, places] = len(captions) + unpaired + np.arange(len(candidates))
    distances[rows, places] = (1 - (vectors[len(captions) :] * targets[rows]).sum(1)).round(DECIMALS).clip(0)
    chosen = np.append(clips, np.full(unpaired, len(beams)))
    return members[chosen], distances[chosen]
