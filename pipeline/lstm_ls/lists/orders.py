"""Other distances by which to order a list, once its members are found."""

from collections.abc import Sequence

import numpy as np

from lstm_ls.scoring.agreement import NgramWeights, Words, clip_means

LISTS_AT_ONCE = 2048
DECIMALS = 6  # so that rounding errors break no tie


def tfidf_distances(
    sentences: Sequence[Words], clips: Sequence[str], members: np.ndarray, *, to_clip: bool
) -> np.ndarray:
    """Return 1 minus each member's TF-IDF cosine with its list's caption, (N, k), and -1 for padding.

    With `to_clip`, the cosine is averaged over all the captions of that caption's clip.
    """
    numbers = np.unique(clips, return_inverse=True)[1]
    vectors = NgramWeights(sentences, numbers).vectors(sentences)
    targets, rows = (clip_means(vectors, numbers), numbers) if to_clip else (vectors, np.arange(len(members)))
    distances = np.empty(members.shape)
    for first in range(0, len(members), LISTS_AT_ONCE):
        some = slice(first, first + LISTS_AT_ONCE)
        target = targets[rows[some]]
        for column, listed in enumerate(members[some].T):
            distances[some, column] = 1 - (vectors[listed] * target).sum(1)
    return np.where(members < 0, -1, distances.round(DECIMALS).clip(0)).astype(np.float32)
