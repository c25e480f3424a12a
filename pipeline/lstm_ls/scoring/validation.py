"""BLEU and CIDEr on captions that are already tokens: what training watches after every epoch.

They equal pycocoevalcap's, which counts the references' n-grams again each time. Published scores are its.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from lstm_ls.scoring.agreement import LONGEST, Words
from lstm_ls.scoring.statistics import corpus_scores

SIGMA = 6  # of CIDEr-D's penalty on a difference in length


class Scores(NamedTuple):
    """A set's BLEU@4 and CIDEr, and each clip's CIDEr, in percent."""

    bleu4: float
    cider: float
    ciders: np.ndarray  # (clips,)


class _Counts(NamedTuple):
    """N-gram counts, with a row for each distinct n-gram of each sentence."""

    sentences: np.ndarray
    grams: np.ndarray
    orders: np.ndarray  # n - 1
    counts: np.ndarray


class References:
    """Each clip's tokenised references, with their n-grams counted once for any number of scorings."""

    def __init__(self, references: Sequence[Sequence[Words]]) -> None:
        groups = [captions or [()] for captions in references]
        sentences = list(chain.from_iterable(groups))
        self._sizes = np.array([len(captions) for captions in groups], int)
        self._clips = np.repeat(np.arange(len(groups)), self._sizes)  # each sentence's
        self._lengths = np.array([len(words) for words in sentences], int)
        self._numbers: dict[tuple[str, ...], int] = defaultdict(count().__next__)
        found = _count(sentences, self._numbers.__getitem__)
        # Sorted by (n-gram, clip), so that a prediction's n-gram finds its references by bisection.
        keys = found.grams * len(groups) + self._clips[found.sentences]
        order = np.argsort(keys, kind="stable")
        self._keys, self._found = keys[order], _Counts(*(column[order] for column in found))
        # The last place is for every n-gram that no reference has.
        clips_with = np.bincount(np.unique(keys) // max(1, len(groups)), minlength=len(self._numbers) + 1)
        self._weights = np.log(max(1, len(groups)) / np.maximum(clips_with, 1))
        self._norms = self._norms_of(self._found, len(sentences))

    def score(self, predictions: Sequence[Words]) -> Scores:
        """Score the predictions, of which there is one for each clip."""
        clips, known, new = len(self._sizes), len(self._numbers), dict[tuple[str, ...], int]()
        if not clips:
            return Scores(0.0, 0.0, np.zeros(0))
        ours = _count(
            predictions,
            lambda gram: (
                self._numbers[gram] if gram in self._numbers else new.setdefault(gram, known + len(new))
            ),
        )
        ours, theirs = ours._replace(grams=np.minimum(ours.grams, known)), self._found
        # Each pair of rows, one of `ours` and one of `theirs`, that have the same clip and n-gram.
        keys = ours.grams * clips + ours.sentences
        first, last = (np.searchsorted(self._keys, keys, side) for side in ("left", "right"))
        left = np.repeat(np.arange(len(keys)), last - first)
        right = first[left] + np.arange(len(left)) - np.searchsorted(left, left)
        clipped = np.minimum(ours.counts[left], theirs.counts[right])

        lengths = np.array([len(words) for words in predictions])
        products = clipped * theirs.counts[right] * self._weights[ours.grams[left]] ** 2
        dots = _by_order(theirs.sentences[right], theirs.orders[right], products, len(self._clips))
        norms = self._norms_of(ours, clips)[self._clips] * self._norms
        # pycocoevalcap measures these lengths in bigrams.
        gaps = np.maximum(lengths, 1)[self._clips] - np.maximum(self._lengths, 1)
        similarities = (dots / np.where(norms, norms, 1)).mean(1) * np.exp(-(gaps**2) / (2 * SIGMA**2))
        ciders = 1000 * np.bincount(self._clips, similarities) / self._sizes

        matches = np.zeros(len(keys), int)
        np.maximum.at(matches, left, clipped)
        closest = np.lexsort((self._lengths, abs(self._lengths - lengths[self._clips]), self._clips))
        parts = [
            *(ciders, lengths, self._lengths[closest[self._sizes.cumsum() - self._sizes]]),
            *(_by_order(ours.sentences, ours.orders, counts, clips) for counts in (ours.counts, matches)),
        ]
        bleu4 = corpus_scores(np.column_stack(parts), np.ones((1, clips)))["bleu4"].item()
        return Scores(bleu4, float(ciders.mean()), ciders)

    def _norms_of(self, found: _Counts, sentences: int) -> np.ndarray:
        squares = (found.counts * self._weights[found.grams]) ** 2
        return np.sqrt(_by_order(found.sentences, found.orders, squares, sentences))


def _count(sentences: Sequence[Words], number: Callable[[tuple[str, ...]], int]) -> _Counts:
    lengths = np.array([len(words) for words in sentences], int)
    columns = []
    for order in range(LONGEST):
        grams = (zip(*(words[start:] for start in range(order + 1)), strict=False) for words in sentences)
        numbers = np.fromiter(map(number, chain.from_iterable(grams)), np.int64)
        rows = np.repeat(np.arange(len(sentences)), np.maximum(lengths - order, 0))
        cells, counts = np.unique(rows << 32 | numbers, return_counts=True)
        columns.append((cells >> 32, cells & 0xFFFFFFFF, np.full(len(cells), order), counts))
    return _Counts(*map(np.concatenate, zip(*columns, strict=True)))


def _by_order(sentences: np.ndarray, orders: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Return the sums of `values` by sentence and n-gram order, (size, LONGEST)."""
    return np.bincount(sentences * LONGEST + orders, values, size * LONGEST).reshape(size, LONGEST)
