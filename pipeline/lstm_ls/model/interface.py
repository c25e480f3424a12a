"""All that training, ranking and captioning know of a model. Sentences are text: a model owns its tokens."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from lstm_ls.model.folder import Card
from lstm_ls.model.word_limit import SENTENCE_WORDS


class Candidate(NamedTuple):
    caption: str
    score: float


class CaptionModel(ABC):
    """Videos are (n, features), or (n, frames, features) with `Model.reads_frames`.

    A family gives the four abstract methods. The others are for a family that has more to offer.
    """

    network: nn.Module
    word_limit = SENTENCE_WORDS  # wherever `max_words` is None; `new_model` and `load_model` set it

    @abstractmethod
    def log_prob(
        self, videos: Tensor, sentences: Sequence[str], clips: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor]:
        """Each sentence's log probability, with gradients, and its length in tokens, its end included.

        `clips` holds each sentence's row of `videos`; by default, they pair off. Shared videos and shared
        beginnings are computed once.
        """

    @abstractmethod
    def generate(
        self, videos: Tensor, n: int, max_words: int | None = None, length_penalty: float = 0.0
    ) -> list[list[Candidate]]:
        """Up to n sentences for each video, best first by log probability / length ** length_penalty."""

    @abstractmethod
    def save(self, folder: Path) -> dict[str, Any]:
        """Write its files of a model folder, and return its fields of the `Card`."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, card: Card, allow_import: Collection[str]) -> Self: ...

    def variety(self, videos: Tensor, max_words: int | None = None) -> list[list[Candidate]]:
        """Many sentences for each video, as unlike one another as it can make them, for a reviewer."""
        return self.generate(videos, 32, max_words)

    def own_loss(self, videos: Tensor, sentences: Sequence[str], clips: np.ndarray) -> Tensor | float:
        """What it adds to the objective, for a batch's captions."""
        return 0.0

    def concept_scores(self, video: Tensor, sentences: Sequence[str]) -> list[np.ndarray]:
        """For each sentence, how well each of its distinct words matches the one video."""
        return [np.zeros(0) for _ in sentences]

    def can_write(self, sentence: str) -> bool:
        return True

    def for_people(self, sentence: str) -> str:
        """A sentence of its own as it is published."""
        return sentence

    def reading(self, sentences: Sequence[str]) -> tuple[np.ndarray, Sequence[str]]:
        """The sentences as numbers, and what those stand for. A checkpoint is of one reading."""
        return np.frombuffer("\0".join(sentences).encode(), np.uint8), ()

    @property
    def trained(self) -> nn.Module:
        """What training changes, and a checkpoint holds."""
        return self.network

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)
