"""A video's candidate captions, and the evidence for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from scipy.special import softmax

from lstm_ls.config.settings import Generate, Rank
from lstm_ls.data.tokens import join
from lstm_ls.features.text_tower import TextTower
from lstm_ls.model.lstm.beam import beam_search
from lstm_ls.model.lstm.concepts import concepts_of
from lstm_ls.model.lstm.decoder import Decoder
from lstm_ls.model.lstm.prefixes import build_tree, energies, pad_sentences
from lstm_ls.model.lstm.vocabulary import UNKNOWN, Vocabulary
from lstm_ls.model.ranker.memory import Memory
from lstm_ls.model.ranker.similarity import Similar, directions, means

NOTABLE = 1.0  # a word counts by as much as its concept score exceeds this


@dataclass(frozen=True)
class Listing:
    sentences: list[list[str]]
    evidence: dict[str, np.ndarray]  # by name, a number for each sentence

    def only(self, places: np.ndarray) -> "Listing":
        evidence = {name: values[places] for name, values in self.evidence.items()}
        return Listing([self.sentences[place] for place in places], evidence)


@dataclass(frozen=True)
class Proposer:
    network: Decoder
    vocabulary: Vocabulary
    memory: Memory
    generate: Generate
    rank: Rank

    @torch.no_grad()
    def __call__(self, videos: np.ndarray, similar: Sequence[Similar]) -> Iterator[Listing]:
        """The beam's captions and the retrieved ones, with all evidence but the text tower's."""
        tensors = torch.from_numpy(videos).to(self.network.device)
        beams = beam_search(self.network, tensors, self.generate)
        for video, beam, clips in zip(tensors.split(1), beams, similar, strict=True):
            written = [tuple(one.words) for one in beam]
            candidates = list(dict.fromkeys([*written, *islice(self._retrieved(clips), self.rank.retrieved)]))
            yield self._weigh(video, candidates, clips)

    def _retrieved(self, similar: Similar) -> Iterator[tuple[int, ...]]:
        """Only what the network could have written, each once."""
        seen = set()
        for words in self.memory.captions(similar):
            sentence = tuple(self.vocabulary.encode(words))
            if sentence not in seen and UNKNOWN not in sentence and len(sentence) <= self.generate.max_words:
                seen.add(sentence)
                yield sentence

    def _weigh(self, video: torch.Tensor, candidates: list[tuple[int, ...]], similar: Similar) -> Listing:
        tree = build_tree(np.zeros(len(candidates), int), pad_sentences(candidates))
        energy = energies(self.network, video, tree).cpu().numpy()
        sentences = [self.vocabulary.decode(candidate) for candidate in candidates]
        vectors = self.memory.ngrams.vectors(sentences)
        evidence = {
            "energy": energy,
            "length": np.array([len(sentence) for sentence in sentences], float),
            "candidates": (vectors @ vectors.T) @ softmax(-energy),
            "similar": self.memory.agreement(vectors, similar),
        }
        if "concepts" in self.rank.evidence:
            concepts = concepts_of(self.network)
            scores = concepts.scores(video[..., : concepts.meanings.shape[1]])[0].cpu().numpy()
            excess = np.maximum(scores - NOTABLE, 0)
            evidence["concepts"] = np.array([excess[sorted(set(one))].sum() for one in candidates])
        return Listing(sentences, {name: evidence[name] for name in self.rank.evidence if name != "text"})


def with_text(
    listings: Sequence[Listing], videos: np.ndarray, offset: int, tower: TextTower
) -> list[Listing]:
    """Adds each sentence's cosine with its video, in which the tower's features start at `offset`."""
    embedded = tower([join(sentence) for listing in listings for sentence in listing.sentences])
    seen = directions(means(videos)[:, offset : offset + embedded.shape[1]], np.zeros(1))
    parts = np.split(embedded, np.cumsum([len(listing.sentences) for listing in listings])[:-1])
    return [
        Listing(listing.sentences, listing.evidence | {"text": part @ video})
        for listing, part, video in zip(listings, parts, seen, strict=True)
    ]
