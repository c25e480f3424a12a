"""How far two sentences agree: the cosine of their n-gram vectors, plain or TF-IDF as in CIDEr."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

LONGEST = 4

Words = Sequence[str]


def clip_counts(sentences: Sequence[Words], clips: np.ndarray) -> dict[str, int]:
    """Return how many clips have each n-gram in a caption. `clips` has the number of each sentence's clip."""
    grams = defaultdict[int, set[str]](set)
    for clip, words in zip(clips.tolist(), sentences, strict=True):
        grams[clip].update(gram for _, gram in _ngrams(words))
    counts = Counter(chain.from_iterable(grams.values()))
    return {gram: counts[gram] for gram in sorted(counts)}


class NgramWeights:
    """The inverse document frequencies of n-grams, over clips. `counts` are the `clip_counts`, if known."""

    def __init__(
        self, sentences: Sequence[Words], clips: np.ndarray, counts: Mapping[str, int] | None = None
    ) -> None:
        self.counts = clip_counts(sentences, clips) if counts is None else counts
        self._columns = {gram: column for column, gram in enumerate(self.counts)}
        self._total = len(np.unique(clips)) + 1  # so that what every clip has still weighs a little

    def vectors(self, sentences: Sequence[Words]) -> csr_array:
        """Return the sentences' TF-IDF `ngram_vectors`. A known n-gram has the same column in every call."""
        return _vectors(
            sentences, self._columns, lambda gram: math.log(self._total / self.counts.get(gram, 1))
        )


def ngram_vectors(sentences: Sequence[Words]) -> csr_array:
    """Return a row for each sentence. The product of two is their mean cosine over 1- to 4-grams."""
    return _vectors(sentences, {}, lambda _: 1.0)


def clip_means(vectors: csr_array, clips: np.ndarray) -> csr_array:
    """Return each clip's mean vector, whose product with a sentence is its agreement with the captions."""
    return csr_array((1 / np.bincount(clips)[clips], (clips, np.arange(len(clips))))) @ vectors


def _vectors(
    sentences: Sequence[Words], known: Mapping[str, int], weight: Callable[[str], float]
) -> csr_array:
    """Return weighted n-gram vectors. Those not `known` get columns at the end, valid only in this call."""
    cells = [
        (row * LONGEST + length - 1, gram, count)
        for row, words in enumerate(sentences)
        for (length, gram), count in Counter(_ngrams(words)).items()
    ]
    new: dict[str, int] = {}
    columns = [
        known[gram] if gram in known else new.setdefault(gram, len(known) + len(new)) for _, gram, _ in cells
    ]
    weights = np.array([count * weight(gram) for _, gram, count in cells])
    blocks = np.array([block for block, _, _ in cells], int)
    weights /= np.sqrt(LONGEST * np.bincount(blocks, weights**2))[blocks]
    return csr_array((weights, (blocks // LONGEST, columns)), shape=(len(sentences), len(known) + len(new)))


def _ngrams(words: Words) -> list[tuple[int, str]]:
    """Return a sentence's n-grams, each with its length. No word holds a space."""
    return [
        (n, " ".join(words[start : start + n]))
        for n in range(1, LONGEST + 1)
        for start in range(len(words) - n + 1)
    ]
