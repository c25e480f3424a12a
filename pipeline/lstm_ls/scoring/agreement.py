"""How far two sentences agree: the cosine of their TF-IDF n-gram vectors, as in CIDEr."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

LONGEST = 4

Words = Sequence[str]


class NgramWeights:
    """An n-gram weighs more, the fewer clips have it in a caption. `clips` numbers each sentence's clip."""

    def __init__(self, sentences: Sequence[Words], clips: np.ndarray) -> None:
        pairs = {
            (clip, gram) for clip, words in zip(clips, sentences, strict=True) for gram in _ngrams(words)
        }
        self._seen = Counter(gram for _, gram in pairs)
        self._columns = {gram: column for column, gram in enumerate(sorted(self._seen))}
        self._total = len(set(clips)) + 1  # so that what every clip has still weighs a little

    def vectors(self, sentences: Sequence[Words]) -> csr_array:
        """A row for each. The product of two is their mean cosine over n-grams of 1 to 4 words.

        N-grams that are new get columns at the end, which mean something only within one call.
        """
        cells = [(row, *item) for row, words in enumerate(sentences) for item in _ngrams(words).items()]
        known, new = self._columns, dict[tuple[str, ...], int]()
        columns = [
            known[gram] if gram in known else new.setdefault(gram, len(known) + len(new))
            for _, gram, _ in cells
        ]
        weights = np.array(
            [count * math.log(self._total / (self._seen[gram] or 1)) for _, gram, count in cells]
        )
        blocks = np.array([row * LONGEST + len(gram) - 1 for row, gram, _ in cells], int)
        weights /= np.sqrt(LONGEST * np.bincount(blocks, weights**2))[blocks]
        return csr_array(
            (weights, (blocks // LONGEST, columns)), shape=(len(sentences), len(known) + len(new))
        )


def clip_means(vectors: csr_array, clips: np.ndarray) -> csr_array:
    """A row for each clip, whose product with a sentence is its mean agreement with the clip's captions."""
    return csr_array((1 / np.bincount(clips)[clips], (clips, np.arange(len(clips))))) @ vectors


def _ngrams(words: Words) -> Counter[tuple[str, ...]]:
    return Counter(
        tuple(words[start : start + n]) for n in range(1, LONGEST + 1) for start in range(len(words) - n + 1)
    )
