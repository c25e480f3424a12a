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
    """For each n-gram, in order, how many clips have it in a caption. `clips` numbers each sentence's."""
    grams = defaultdict[int, set[str]](set)
    for clip, words in zip(clips.tolist(), sentences, strict=True):
        grams[clip].update(gram for _, gram in _ngrams(words))
    counts = Counter(chain.from_iterable(grams.values()))
    return {gram: counts[gram] for gram in sorted(counts)}


class NgramWeights:
    """An n-gram weighs more, the fewer clips have it. `counts` are the `clip_counts`, if they are known."""

    def __init__(
        self, sentences: Sequence[Words], clips: np.ndarray, counts: Mapping[str, int] | None = None
    ) -> None:
        self.counts = clip_counts(sentences, clips) if counts is None else counts
        self._columns = {gram: column for column, gram in enumerate(self.counts)}
        self._total = len(np.unique(clips)) + 1  # so that what every clip has still weighs a little

    def vectors(self, sentences: Sequence[Words]) -> csr_array:
        """Their `ngram_vectors`, with these weights. A known n-gram has the same column in every call."""
        return _vectors(
            sentences, self._columns, lambda gram: math.log(self._total / self.counts.get(gram, 1))
        )


def ngram_vectors(sentences: Sequence[Words]) -> csr_array:
    """A row for each sentence. The product of two is their mean cosine over n-grams of 1 to 4 words."""
    return _vectors(sentences, {}, lambda _: 1.0)


def clip_means(vectors: csr_array, clips: np.ndarray) -> csr_array:
    """A row for each clip, whose product with a sentence is its mean agreement with the clip's captions."""
    return csr_array((1 / np.bincount(clips)[clips], (clips, np.arange(len(clips))))) @ vectors


def _vectors(
    sentences: Sequence[Words], known: Mapping[str, int], weight: Callable[[str], float]
) -> csr_array:
    """N-grams that are not `known` get columns at the end, which mean something only within one call."""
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
    """Each with its length. No word holds a space."""
    return [
        (n, " ".join(words[start : start + n]))
        for n in range(1, LONGEST + 1)
        for start in range(len(words) - n + 1)
    ]
