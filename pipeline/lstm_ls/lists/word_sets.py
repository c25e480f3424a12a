"""The sentence pool: the training captions' distinct word sets, as binary TF vectors."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True)
class WordSets:
    """Word sets, in the seeded order that settles ties."""

    vectors: csr_array  # (sets, words), int32 ones
    representatives: np.ndarray  # (sets,) the first caption that has the set's commonest wording
    set_of: np.ndarray  # (captions,) each caption's word set


def distinct_word_sets(sentences: Sequence[Sequence[str]], seed: int) -> WordSets:
    """Return the distinct sets of words among tokenised captions, in an order that the seed decides."""
    wordings = [tuple(sentence) for sentence in sentences]
    counts = Counter(wordings)
    word_sets = {wording: tuple(sorted(set(wording))) for wording in counts}

    # Neither the choice of wording nor the order of the sets depends on the order of the captions.
    commonest: dict[tuple[str, ...], tuple[str, ...]] = {}
    for wording, word_set in word_sets.items():
        rival = commonest.setdefault(word_set, wording)
        if (-counts[wording], wording) < (-counts[rival], rival):
            commonest[word_set] = wording
    ordered = sorted(commonest, key=lambda word_set: _seeded_hash(word_set, seed))

    numbers = {word_set: number for number, word_set in enumerate(ordered)}
    first_use = {wording: index for index, wording in reversed(list(enumerate(wordings)))}
    return WordSets(
        vectors=_binary_vectors(ordered),
        representatives=np.array([first_use[commonest[word_set]] for word_set in ordered], np.int64),
        set_of=np.array([numbers[word_sets[wording]] for wording in wordings], np.int64),
    )


def _seeded_hash(word_set: tuple[str, ...], seed: int) -> bytes:
    return hashlib.sha256(" ".join((str(seed), *word_set)).encode(errors="surrogatepass")).digest()


def _binary_vectors(word_sets: list[tuple[str, ...]]) -> csr_array:
    words = list(chain.from_iterable(word_sets))
    # Numbering the words alphabetically keeps each row sorted, which SciPy's fast paths need.
    numbers = {word: number for number, word in enumerate(sorted(set(words)))}
    columns = np.array([numbers[word] for word in words], np.int32)
    starts = np.cumsum([0, *map(len, word_sets)], dtype=np.int32)
    shape = (len(word_sets), max(1, len(numbers)))
    return csr_array((np.ones(len(words), np.int32), columns, starts), shape=shape)
