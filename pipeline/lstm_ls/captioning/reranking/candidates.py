"""A clip's candidate captions, and the features by which a reranker weighs each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean

import numpy as np
import torch
from scipy.special import softmax

from lstm_ls.captioning.backends.interface import Samples, TrainableBackend
from lstm_ls.captioning.folder import retrieval_member
from lstm_ls.captioning.reranking.retrieval import CaptionIndex
from lstm_ls.captioning.reranking.similarity import NO_CLIPS, Similar
from lstm_ls.config.settings import Generate, Rank
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.clips import Clip
from lstm_ls.scoring.agreement import ngram_vectors

NOTABLE = 1.0  # a word counts by as much as its concept score exceeds this
LONG_WORDS = 20  # samples that average more are compared as if each had so many
PROGRESSIVE = re.compile(r"\b(is|are) \w+ing\b")


@dataclass(frozen=True)
class CandidateList:
    sentences: list[str]
    features: dict[str, np.ndarray]  # by their names in `rank.evidence`, a number for each sentence
    consensus: np.ndarray  # the feature `candidates`, also where the reranker does not weigh it
    error: str | None = None  # why there are no sentences

    def select(self, indices: np.ndarray) -> "CandidateList":
        features = {name: values[indices] for name, values in self.features.items()}
        sentences = [self.sentences[index] for index in indices]
        return replace(self, sentences=sentences, features=features, consensus=self.consensus[indices])

    def scores(self, weights: Mapping[str, float]) -> np.ndarray:
        """Return each sentence's weighted sum of features."""
        weighted = (weight * self.features[name] for name, weight in weights.items())
        return sum(weighted, np.zeros(len(self.sentences)))


@dataclass(frozen=True)
class CandidateGenerator:
    """Collects each clip's candidates from an ensemble and an index, and computes their features."""

    ensemble: Sequence[TrainableBackend]  # the experiment's own model, and then its partners'
    index: CaptionIndex | None
    generate: Generate
    rank: Rank

    @torch.no_grad()
    def __call__(self, clips: Sequence[Clip], similar: Sequence[Similar]) -> Iterator[CandidateList]:
        """Yield each clip's candidates, with all their features but `text`.

        They are the first model's samples or beam, the others' beams, and retrieved captions. `similar` holds
        each clip's similar clips in the index, and is empty if there is no index.
        """
        own, samples = self.ensemble[0], self.rank.samples
        search = self.generate.beam_size, self.generate.max_words, self.generate.length_penalty
        beams = [(one, one.generate(clips, *search)) for one in self.ensemble[1 if samples else 0 :]]
        for row, clip in enumerate(clips):
            neighbours = similar[row] if self.index else NO_CLIPS
            sampled = own.sample(clip, samples, self.generate.max_words) if samples else Samples([], {})
            found = sorted(sampled.log_probs, key=lambda sentence: -sampled.log_probs[sentence])
            for backend, beam in beams:
                texts = (one.caption for one in beam[row])
                found += texts if backend is own else map(backend.format_caption, texts)
            distinct: dict[tuple[str, ...], str] = {}
            for sentence in (*found, *islice(self._retrieved(neighbours), self.rank.retrieved)):
                distinct.setdefault(tuple(tokenize(sentence)), sentence)
            if distinct and not sampled.error:
                yield self._with_features(clip, list(distinct.values()), sampled, neighbours)
            else:
                none = np.zeros(0)
                yield CandidateList([], dict.fromkeys(self._names, none), none, sampled.error)

    @property
    def _names(self) -> list[str]:
        return [name for name in self.rank.evidence if name != "text"]

    def _retrieved(self, similar: Similar) -> Iterator[str]:
        """Yield the similar clips' captions that the model could have written, each once."""
        if not self.index:
            return
        limit = self.generate.max_words or self.ensemble[0].card.word_limit
        short = (words for words in self.index.captions(similar) if len(words) <= limit)
        yield from filter(self.ensemble[0].can_write, dict.fromkeys(map(" ".join, short)))

    def _with_features(
        self, clip: Clip, candidates: list[str], sampled: Samples, similar: Similar
    ) -> CandidateList:
        energy = _energies(self.ensemble[0], clip, candidates, sampled.log_probs)
        sentences, answers = list(map(tokenize, candidates)), list(map(tokenize, sampled.answers))
        both = (self.index.ngrams.vectors if self.index else ngram_vectors)([*sentences, *answers])
        vectors = both[: len(sentences)]
        # The expected agreement with what the model would write: minimum Bayes risk.
        expected = both[len(sentences) :].mean(0) if answers else vectors.T @ softmax(-energy)
        lengths = np.array([len(sentence) for sentence in sentences], float)
        if answers and fmean(map(len, answers)) > LONG_WORDS:  # or the shortest sample would always win
            energy, lengths = LONG_WORDS * energy / lengths.clip(1), np.zeros_like(lengths)
        # A trained model writes as its captions do, which may not be English.
        is_untuned = self.ensemble[0].card.model.is_short
        features = {
            "energy": energy,
            "partners": np.sum([_energies(one, clip, candidates, {}) for one in self.ensemble[1:]], 0),
            "length": lengths,
            "candidates": vectors @ expected,
            "verb": np.array([is_untuned and bool(PROGRESSIVE.search(text)) for text in candidates], float),
        }
        if self.index:
            features["similar"] = self.index.agreement(vectors, similar)
        if "concepts" in self.rank.evidence:
            backend = self.ensemble[retrieval_member([one.card for one in self.ensemble])]
            scores = backend.concept_scores(clip, candidates)
            features["concepts"] = np.array([np.maximum(some - NOTABLE, 0).sum() for some in scores])
        return CandidateList(
            candidates, {name: features[name] for name in self._names}, features["candidates"]
        )


def _energies(
    backend: TrainableBackend, clip: Clip, sentences: Sequence[str], known: Mapping[str, float]
) -> np.ndarray:
    """Return the sentences' negative log probabilities, computing those that are not `known`."""
    if new := [sentence for sentence in sentences if sentence not in known]:
        totals = backend.log_prob([clip], new, np.zeros(len(new), int))[0].tolist()
        known = {**known, **dict(zip(new, totals, strict=True))}
    return -np.array([known[sentence] for sentence in sentences])
