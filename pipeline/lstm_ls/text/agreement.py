"""How far two sentences agree: the cosine of their TF-IDF n-gram vectors, as in CIDEr."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

LONGEST = 4

Words = Sequence[str]


def tfidf_vectors(sentences: Sequence[Words], clips: np.ndarray) -> csr_array:
    """A row for each sentence. The product of two is their mean cosine over n-grams of 1 to 4 words.

    An n-gram weighs more, the fewer clips have it in a caption. `clips` numbers each sentence's clip.
    """
    counts = [_ngrams(sentence) for sentence in sentences]
    seen = Counter(
        gram
        for _, gram in {(clip, gram) for clip, grams in zip(clips, counts, strict=True) for gram in grams}
    )
    numbers = {gram: number for number, gram in enumerate(sorted(seen))}
    rows = np.repeat(np.arange(len(counts)), [len(grams) for grams in counts])
    total = len(set(clips)) + 1  # so that what every clip has still weighs a little
    weights = np.array(
        [count * math.log(total / seen[gram]) for grams in counts for gram, count in grams.items()]
    )
    blocks = rows * LONGEST + np.array([len(gram) - 1 for grams in counts for gram in grams], int)
    weights /= np.sqrt(LONGEST * np.bincount(blocks, weights**2))[blocks]
    columns = [numbers[gram] for grams in counts for gram in grams]
    return csr_array((weights, (rows, columns)), shape=(len(counts), max(1, len(numbers))))


def clip_means(vectors: csr_array, clips: np.ndarray) -> csr_array:
    """A row for each clip, whose product with a sentence is its mean agreement with the clip's captions."""
    return csr_array((1 / np.bincount(clips)[clips], (clips, np.arange(len(clips))))) @ vectors


def _ngrams(words: Words) -> Counter[tuple[str, ...]]:
    return Counter(
        tuple(words[start : start + n]) for n in range(1, LONGEST + 1) for start in range(len(words) - n + 1)
    )
