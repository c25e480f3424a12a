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
from lstm_ls.model.ranker.similarity import Similar, directions, means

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
    model: CaptionModel
    memory: Memory
    generate: Generate
    rank: Rank

    @torch.no_grad()
    def __call__(self, videos: np.ndarray, similar: Sequence[Similar]) -> Iterator[Listing]:
        """The beam's captions and the retrieved ones, with all evidence but the text tower's."""
        tensors, settings = self.model.tensor(videos), self.generate
        beams = self.model.generate(tensors, settings.beam_size, settings.max_words, settings.length_penalty)
        for video, beam, clips in zip(tensors.split(1), beams, similar, strict=True):
            found = [*(one.caption for one in beam), *islice(self._retrieved(clips), self.rank.retrieved)]
            yield self._weigh(video, list(dict.fromkeys(found)), clips)

    def _retrieved(self, similar: Similar) -> Iterator[str]:
        """Only what the model could have written, each once."""
        short = (words for words in self.memory.captions(similar) if len(words) <= self.generate.max_words)
        yield from filter(self.model.can_write, dict.fromkeys(map(" ".join, short)))

    def _weigh(self, video: torch.Tensor, candidates: list[str], similar: Similar) -> Listing:
        energy = -self.model.log_prob(video, candidates, np.zeros(len(candidates), int))[0].cpu().numpy()
        sentences = list(map(tokenize, candidates))
        vectors = self.memory.ngrams.vectors(sentences)
        evidence = {
            "energy": energy,
            "length": np.array([len(sentence) for sentence in sentences], float),
            "candidates": (vectors @ vectors.T) @ softmax(-energy),
            "similar": self.memory.agreement(vectors, similar),
        }
        if "concepts" in self.rank.evidence:
            scores = self.model.concept_scores(video, candidates)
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
