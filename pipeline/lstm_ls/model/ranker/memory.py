"""The training clips and their captions, as a ranker consults them."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from lstm_ls.model.ranker.similarity import TEMPERATURE, Similar, by_product, directions
from lstm_ls.scoring.agreement import NgramWeights, Words, clip_means


class Memory:
    def __init__(self, videos: np.ndarray, sentences: Sequence[Words], clips: np.ndarray) -> None:
        """`videos` is (clips, features), and `clips` holds each sentence's row of it."""
        self.videos, self.sentences, self.clips = videos, sentences, clips
        self.centre = videos.mean(0)
        self.ngrams = NgramWeights(sentences, clips)
        self._directions = directions(videos, self.centre)
        self._vectors = self.ngrams.vectors(sentences)
        self._means = clip_means(self._vectors, clips)
        self._means.resize(len(videos), self._vectors.shape[1])  # the last clips' captions may hold no word

    def similar(self, videos: np.ndarray) -> list[Similar]:
        return by_product(self._directions, directions(videos, self.centre))

    def agreement(self, vectors: csr_array, similar: Similar) -> np.ndarray:
        """Of each sentence with the similar clips' captions; the nearer a clip, the more it counts."""
        rows, cosines = similar
        weights = np.exp((cosines - 1) / TEMPERATURE)
        expected = self._means[rows].T @ (weights / weights.sum())
        found: np.ndarray = vectors[:, : len(expected)] @ expected
        return found

    def captions(self, similar: Similar) -> Iterator[Words]:
        """Those of the similar clips, in falling order of that agreement."""
        rows = np.flatnonzero(np.isin(self.clips, similar[0]))
        order = np.argsort(-self.agreement(self._vectors[rows], similar), kind="stable")
        return (self.sentences[row] for row in rows[order])
