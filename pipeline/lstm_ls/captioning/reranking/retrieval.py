"""The training clips and their captions, for a reranker whose settings ask for `similar` or `retrieved`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from lstm_ls.captioning.reranking.similarity import TEMPERATURE, Similar, by_product, directions
from lstm_ls.scoring.agreement import NgramWeights, Words, clip_means


class IndexedClip(NamedTuple):
    rows: np.ndarray  # of its captions, among all
    vectors: csr_array  # theirs
    mean: csr_array


class CaptionIndex:
    """Finds similar training clips and their captions. A clip's n-gram vectors are computed lazily."""

    def __init__(
        self,
        videos: np.ndarray,
        sentences: Sequence[Words],
        clips: np.ndarray,
        counts: Mapping[str, int] | None = None,
    ) -> None:
        """Index `videos`, (clips, features), and `sentences`. `clips` holds each sentence's video."""
        self.videos, self.sentences, self.clips = videos, sentences, clips
        self.centre = videos.mean(0)
        self.ngrams = NgramWeights(sentences, clips, counts)
        self._directions = directions(videos, self.centre)
        self._clip = cache(self._make_clip)

    def similar(self, videos: np.ndarray) -> list[Similar]:
        return by_product(self._directions, directions(videos, self.centre))

    def agreement(self, vectors: csr_array, similar: Similar) -> np.ndarray:
        """Return each sentence's agreement with the similar clips' captions, weighted by similarity."""
        numbers, cosines = similar
        if not len(numbers):
            return np.zeros(vectors.shape[0])
        weights = np.exp((cosines - 1) / TEMPERATURE)
        expected = vstack([self._clip(number).mean for number in numbers]).T @ (weights / weights.sum())
        found: np.ndarray = vectors[:, : len(expected)] @ expected
        return found

    def captions(self, similar: Similar) -> Iterator[Words]:
        """Yield the similar clips' captions, in falling order of `agreement`."""
        if clips := list(map(self._clip, similar[0])):
            rows = np.concatenate([clip.rows for clip in clips])
            agreement = self.agreement(vstack([clip.vectors for clip in clips]), similar)
            yield from (self.sentences[row] for row in rows[np.lexsort((rows, -agreement))].tolist())

    def _make_clip(self, number: int) -> IndexedClip:
        rows = np.flatnonzero(self.clips == number)
        vectors = self.ngrams.vectors([self.sentences[row] for row in rows.tolist()])
        if not len(rows):  # its captions hold no word
            return IndexedClip(rows, vectors, csr_array((1, vectors.shape[1])))
        return IndexedClip(rows, vectors, clip_means(vectors, np.zeros_like(rows)))
