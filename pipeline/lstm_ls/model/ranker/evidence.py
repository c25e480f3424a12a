"""A video's candidate captions, and the evidence for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from scipy.special import softmax

from lstm_ls.config.settings import Generate, Rank
from lstm_ls.data.tokens import join, tokenize
from lstm_ls.features.text_tower import TextTower
from lstm_ls.model.interface import CaptionModel
from lstm_ls.model.ranker.memory import Memory
from lstm_ls.model.ranker.similarity import NO_CLIPS, Similar, directions, means
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.scoring.agreement import ngram_vectors

NOTABLE = 1.0  # a word counts by as much as its concept score exceeds this


@dataclass(frozen=True)
class Listing:
    sentences: list[str]
    evidence: dict[str, np.ndarray]  # by name, a number for each sentence

    def only(self, places: np.ndarray) -> "Listing":
        evidence = {name: values[places] for name, values in self.evidence.items()}
        return Listing([self.sentences[place] for place in places], evidence)


@dataclass(frozen=True)
class Proposer:
    models: Sequence[CaptionModel]  # the experiment's own, and then its partners'
    memory: Memory | None
    generate: Generate
    rank: Rank
    guide: int = 0  # the model that has concept scores

    @torch.no_grad()
    def __call__(self, videos: Sequence[np.ndarray], similar: Sequence[Similar]) -> Iterator[Listing]:
        """From each model's features: all beams and the retrieved captions, with all evidence but `text`.

        `similar` holds each video's similar clips in the memory, and is empty if there is no memory.
        """
        tensors = [model.tensor(some) for model, some in zip(self.models, videos, strict=True)]
        search = self.generate.beam_size, self.generate.max_words, self.generate.length_penalty
        beams = [model.generate(some, *search) for model, some in zip(self.models, tensors, strict=True)]
        rows = range(len(videos[0]))
        for row in progress_bar("weigh", len(rows), "clip", iterable=rows):
            clips = similar[row] if self.memory else NO_CLIPS
            found = [one.caption for one in beams[0][row]]
            for model, beam in zip(self.models[1:], beams[1:], strict=True):
                found += [model.for_people(one.caption) for one in beam[row]]
            distinct: dict[tuple[str, ...], str] = {}
            for sentence in (*found, *islice(self._retrieved(clips), self.rank.retrieved)):
                distinct.setdefault(tuple(tokenize(sentence)), sentence)
            yield self._weigh([some[row : row + 1] for some in tensors], list(distinct.values()), clips)

    def _retrieved(self, similar: Similar) -> Iterator[str]:
        """Only what the model could have written, each once."""
        if not self.memory:
            return
        limit = self.generate.max_words or self.models[0].word_limit
        short = (words for words in self.memory.captions(similar) if len(words) <= limit)
        yield from filter(self.models[0].can_write, dict.fromkeys(map(" ".join, short)))

    def _weigh(self, video: Sequence[torch.Tensor], candidates: list[str], similar: Similar) -> Listing:
        energy, *theirs = (
            -model.log_prob(features, candidates, np.zeros(len(candidates), int))[0].cpu().numpy()
            for model, features in zip(self.models, video, strict=True)
        )
        sentences = list(map(tokenize, candidates))
        vectors = self.memory.ngrams.vectors(sentences) if self.memory else ngram_vectors(sentences)
        evidence = {
            "energy": energy,
            "partners": np.sum(theirs, 0),
            "length": np.array([len(sentence) for sentence in sentences], float),
            "candidates": (vectors @ vectors.T) @ softmax(-energy),
        }
        if self.memory:
            evidence["similar"] = self.memory.agreement(vectors, similar)
        if "concepts" in self.rank.evidence:
            scores = self.models[self.guide].concept_scores(video[self.guide], candidates)
            evidence["concepts"] = np.array([np.maximum(some - NOTABLE, 0).sum() for some in scores])
        return Listing(candidates, {name: evidence[name] for name in self.rank.evidence if name != "text"})


def with_text(
    listings: Sequence[Listing], videos: np.ndarray, offset: int, tower: TextTower
) -> list[Listing]:
    """Adds each sentence's cosine with its video, in which the tower's features start at `offset`."""
    embedded = tower([join(tokenize(sentence)) for listing in listings for sentence in listing.sentences])
    seen = directions(means(videos)[:, offset : offset + embedded.shape[1]], np.zeros(1))
    parts = np.split(embedded, np.cumsum([len(listing.sentences) for listing in listings])[:-1])
    return [
        Listing(listing.sentences, listing.evidence | {"text": part @ video})
        for listing, part, video in zip(listings, parts, seen, strict=True)
    ]
