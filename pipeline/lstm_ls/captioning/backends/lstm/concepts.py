"""Concept scores: how well each word matches the video, in the space that a text encoder shares with images.

They let a network choose the right word for a thing that few of its training clips show.
"""

import torch
from torch import Tensor, nn

from lstm_ls.captioning.backends.lstm.decoder import Decoder, State
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.captioning.backends.lstm.vocabulary import SIGNS


class ConceptDecoder(Decoder):
    """Adds the scores to another network's logits, times a gate that it sets before each word."""

    meanings: Tensor  # (vocabulary, features): unit vectors, with zeros for other backbones' features

    def __init__(self, inner: LstmDecoder) -> None:
        super().__init__()
        self.inner, self.size = inner, inner.softmax.in_features
        self.register_buffer("meanings", torch.zeros(inner.softmax.out_features, len(inner.centre)))
        self.gate = nn.Linear(self.size, 1)
        nn.init.zeros_(self.gate.weight)
        nn.init.constant_(self.gate.bias, 0.5)

    def set_meanings(self, embeddings: Tensor, offset: int) -> None:
        """Store the embeddings of all words but the special tokens. Their features start at `offset`."""
        centred = nn.functional.normalize(embeddings - embeddings.mean(0))
        self.meanings.zero_()[len(SIGNS) :, offset : offset + centred.shape[1]] = centred

    def scores(self, videos: Tensor) -> Tensor:
        """Return each word's match with each video, (n, vocabulary), in standard deviations over words."""
        means = videos.mean(1) if videos.ndim == 3 else videos
        matches = (means - self.inner.centre) @ self.meanings.T
        return matches / matches.std(1, keepdim=True).clamp(min=1e-6 / self.inner.scale)

    def standardise(self, mean: Tensor, variance: Tensor) -> None:
        self.inner.standardise(mean, variance)

    def start(self, videos: Tensor) -> State:
        return *self.inner.start(videos), self.scores(videos)

    def embed(self, words: Tensor) -> Tensor:
        return self.inner.embed(words)

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        output, stepped = self.inner.step(embedded, state[:-1])
        return torch.cat([output, state[-1]], 1), (*stepped, state[-1])

    def logits(self, outputs: Tensor) -> Tensor:
        output, scores = outputs[:, : self.size], outputs[:, self.size :].detach()
        return torch.addcmul(self.inner.logits(output), self.gate(output), scores)

    def costs(self, outputs: Tensor, rows: Tensor, words: Tensor) -> Tensor:
        return -self.logits(outputs).log_softmax(1)[rows, words]

    def auxiliary_loss(self, videos: Tensor, clips: Tensor, sentences: Tensor) -> Tensor | float:
        return self.inner.auxiliary_loss(videos, clips, sentences)


def concepts_of(network: Decoder) -> ConceptDecoder:
    """Return the `ConceptDecoder` within a network that was built with `model.concepts`."""
    return next(part for part in network.modules() if isinstance(part, ConceptDecoder))
