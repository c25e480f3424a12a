"""A clip's candidate captions, and the features by which a reranker weighs each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from scipy.special import softmax

from lstm_ls.captioning.backends.interface import TrainableBackend
from lstm_ls.captioning.card import Card
from lstm_ls.captioning.folder import retrieval_member
from lstm_ls.captioning.reranking.retrieval import CaptionIndex
from lstm_ls.captioning.reranking.similarity import NO_CLIPS, Similar, directions
from lstm_ls.config.settings import Generate, Rank
from lstm_ls.data.tokens import join, tokenize
from lstm_ls.features.clips import Clip
from lstm_ls.features.pooling import pool_clips
from lstm_ls.features.spec import text_backbone
from lstm_ls.features.text_encoder import TextEncoder
from lstm_ls.scoring.agreement import ngram_vectors

NOTABLE = 1.0  # a word counts by as much as its concept score exceeds this


@dataclass(frozen=True)
class CandidateList:
    sentences: list[str]
    features: dict[str, np.ndarray]  # by their names in `rank.evidence`, a number for each sentence

    def select(self, indices: np.ndarray) -> "CandidateList":
        features = {name: values[indices] for name, values in self.features.items()}
        return CandidateList([self.sentences[index] for index in indices], features)


@dataclass(frozen=True)
class CandidateGenerator:
    """Collects each clip's candidates from an ensemble and an index, and computes their features."""

    ensemble: Sequence[TrainableBackend]  # the experiment's own model, and then its partners'
    index: CaptionIndex | None
    generate: Generate
    rank: Rank

    @torch.no_grad()
    def __call__(self, clips: Sequence[Clip], similar: Sequence[Similar]) -> Iterator[CandidateList]:
        """Yield each clip's candidates, from the beams and by retrieval, with all features but `text`.

        `similar` holds each clip's similar clips in the index, and is empty if there is no index.
        """
        search = self.generate.beam_size, self.generate.max_words, self.generate.length_penalty
        beams = [backend.generate(clips, *search) for backend in self.ensemble]
        for row, clip in enumerate(clips):
            neighbours = similar[row] if self.index else NO_CLIPS
            found = [one.caption for one in beams[0][row]]
            for backend, beam in zip(self.ensemble[1:], beams[1:], strict=True):
                found += [backend.format_caption(one.caption) for one in beam[row]]
            distinct: dict[tuple[str, ...], str] = {}
            for sentence in (*found, *islice(self._retrieved(neighbours), self.rank.retrieved)):
                distinct.setdefault(tuple(tokenize(sentence)), sentence)
            yield self._with_features(clip, list(distinct.values()), neighbours)

    def _retrieved(self, similar: Similar) -> Iterator[str]:
        """Yield the similar clips' captions that the model could have written, each once."""
        if not self.index:
            return
        limit = self.generate.max_words or self.ensemble[0].card.word_limit
        short = (words for words in self.index.captions(similar) if len(words) <= limit)
        yield from filter(self.ensemble[0].can_write, dict.fromkeys(map(" ".join, short)))

    def _with_features(self, clip: Clip, candidates: list[str], similar: Similar) -> CandidateList:
        owners = np.zeros(len(candidates), int)
        energy, *theirs = (
            -one.log_prob([clip], candidates, owners)[0].cpu().numpy() for one in self.ensemble
        )
        sentences = list(map(tokenize, candidates))
        vectors = self.index.ngrams.vectors(sentences) if self.index else ngram_vectors(sentences)
        features = {
            "energy": energy,
            "partners": np.sum(theirs, 0),
            "length": np.array([len(sentence) for sentence in sentences], float),
            "candidates": (vectors @ vectors.T) @ softmax(-energy),
        }
        if self.index:
            features["similar"] = self.index.agreement(vectors, similar)
        if "concepts" in self.rank.evidence:
            backend = self.ensemble[retrieval_member([one.card for one in self.ensemble])]
            scores = backend.concept_scores(clip, candidates)
            features["concepts"] = np.array([np.maximum(some - NOTABLE, 0).sum() for some in scores])
        return CandidateList(
            candidates, {name: features[name] for name in self.rank.evidence if name != "text"}
        )


def picture_embeddings(clips: Sequence[Clip], card: Card) -> np.ndarray:
    """Return each clip's unit vector in the space that the model's text encoder shares with pictures."""
    spec = text_backbone(card.features)
    assert spec
    return directions(pool_clips(clips, [spec], card.pool), np.zeros(1))


def with_text_feature(
    lists: Sequence[CandidateList], pictures: np.ndarray, encoder: TextEncoder
) -> list[CandidateList]:
    """Add the feature `text`: each sentence's cosine with its clip's row of `picture_embeddings`."""
    embedded = encoder([join(tokenize(sentence)) for one in lists for sentence in one.sentences])
    parts = np.split(embedded, np.cumsum([len(one.sentences) for one in lists])[:-1])
    return [
        CandidateList(one.sentences, one.features | {"text": part @ picture})
        for one, part, picture in zip(lists, parts, pictures, strict=True)
    ]
