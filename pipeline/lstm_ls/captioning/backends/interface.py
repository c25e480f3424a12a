"""The backend interface: a backend takes clips, and returns sentences.

It owns its preprocessing, its prompt and its tokens. Its `Card` holds all that determines its captions, and
so is its cache key. A clip brings the features of `card.features`, and the frames of `frame_request`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from lstm_ls.captioning.card import Card
from lstm_ls.config.project import Config, Requests
from lstm_ls.config.settings import Model
from lstm_ls.features.clips import Clip, Clips, FrameRequest
from lstm_ls.video.requests import Fit, Sampling

FRAME_SIZE = 512  # where model.frame_size is not set


class Candidate(NamedTuple):
    caption: str
    score: float  # 0 from a model that has no probabilities


def frames_of_settings(model: Model) -> FrameRequest:
    """Return the request for `model.frames` whole pictures, of at most `model.frame_size` pixels a side."""
    return FrameRequest(Sampling(model.frames, 1), Fit(model.frame_size or FRAME_SIZE))


class Candidates(list[Candidate]):
    """A clip's candidates, best first. A backend may return a plain list where it has nothing to add."""

    def __init__(
        self,
        found: Iterable[Candidate] = (),
        error: str | None = None,
        warning: str | None = None,
        ranking: Sequence[str] = (),
        consensus: float | None = None,
    ) -> None:
        super().__init__(found)
        self.error = error  # why there are none: a short clause, to which the caller adds the clip's name
        self.warning = warning  # likewise, what is odd about them
        # A reranker gives these two.
        self.ranking = ranking  # every sentence that it weighed, best first, and not only its shortlist
        self.consensus = consensus  # how far they agree with the best, from 0 to 1


class Samples(NamedTuple):
    """What a model writes for one clip when it samples."""

    answers: list[str]  # one for each draw, so a likely one recurs
    log_probs: dict[str, float]  # of the captions that they give, which may be shorter
    error: str | None = None  # why there are none


@dataclass(frozen=True)
class ServerAccess:
    """What the user allows a backend that sends requests. None of it comes from a model folder."""

    urls: Collection[str]  # the servers that they named
    requests: Requests
    cache_dir: Path  # for the answers

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(config.servers, config.requests, config.cache_dir)


class Backend(ABC):
    """A model that captions clips. A subclass must define `load` and `generate`."""

    batch_size = 32  # the most clips that `generate` is given at once
    first_batch_size = 1  # batches grow from this, so that the first caption comes soon

    def __init__(self, card: Card) -> None:
        self.card = card

    @classmethod
    @abstractmethod
    def load(
        cls, card: Card, folder: Path | None, device: torch.device, allow_import: Collection[str]
    ) -> Self:
        """Open the model. One that is not trained may have no folder."""

    @abstractmethod
    def generate(
        self, clips: Sequence[Clip], n: int, max_words: int | None = None, length_penalty: float = 0.0
    ) -> list[list[Candidate]]:
        """Return up to n sentences for each clip, best first by log probability / length ** length_penalty.

        Without `max_words`, the limit is `card.word_limit`.
        """

    @classmethod
    def pin(cls, model: Model, device: torch.device | None) -> dict[str, str]:
        """Download the model that the settings name, and return `card.pinned`: what identifies it.

        `device` will run it. It is None where that is not on this machine.
        """
        return {}

    def connect(self, access: ServerAccess) -> None:  # noqa: B027 (most backends need no server)
        """Prepare to ask `card.model.server`. It is called after `load`, if the user named that server."""

    @classmethod
    def frame_request(cls, card: Card) -> FrameRequest | None:
        """Return which frames of each clip the backend needs, or None if it reads only features."""
        return None

    def format_caption(self, sentence: str) -> str:
        """Return a sentence as it is published, with its capitals and punctuation."""
        return sentence

    @property
    def parameter_count(self) -> int:
        return 0


@dataclass(frozen=True)
class TrainingData:
    """What a new model may need to know of its training set, before the first step."""

    clips: Clips
    sentences: Sequence[str]  # the captions, and those in their ranked lists
    vocabulary: Mapping[str, Any] = field(default_factory=dict)  # their `words`, `casing` and `capitalise`
    word_embeddings: np.ndarray | None = None  # from the text encoder, for concept scores


class TrainableBackend(Backend):
    """A backend with a torch network, which can be trained and reranked. It defines three more methods."""

    network: nn.Module

    @classmethod
    @abstractmethod
    def create(
        cls,
        card: Card,
        data: TrainingData,
        parent: Path | None,
        device: torch.device,
        allow_import: Collection[str],
    ) -> Self:
        """Make a model to train, new or from the folder `parent`. The caller then moves it to `device`."""

    @abstractmethod
    def log_prob(
        self, clips: Sequence[Clip], sentences: Sequence[str], owners: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return each sentence's log probability, with gradients, and its length in tokens, with its end.

        `owners` holds each sentence's index in `clips`. By default, they pair off.
        """

    @abstractmethod
    def save(self, folder: Path) -> Card:
        """Write the weights to `folder / WEIGHTS`, and return the model's card with their checksum."""

    def sample(self, clip: Clip, n: int, max_words: int | None = None) -> Samples:
        """Return candidates for a reranker: by default, a beam of n. They may not depend on other clips."""
        (beam,) = self.generate([clip], n, max_words)
        return Samples([], dict(beam))

    def auxiliary_loss(
        self, clips: Sequence[Clip], sentences: Sequence[str], owners: np.ndarray
    ) -> Tensor | float:
        """Return what the model adds to the objective, for a batch's captions."""
        return 0.0

    def clips_for_texts(self, embeddings: np.ndarray, clips: Clips, seed: int) -> list[Clip]:
        """Return a synthetic clip, distributed like `clips`, for each unpaired caption's embedding."""
        raise NotImplementedError

    def concept_scores(self, clip: Clip, sentences: Sequence[str]) -> list[np.ndarray]:
        """Return, for each sentence, how well each of its distinct words matches the clip."""
        return [np.zeros(0) for _ in sentences]

    def can_write(self, sentence: str) -> bool:
        """Return whether the model's vocabulary has all the sentence's words."""
        return True

    @property
    def trained_part(self) -> nn.Module:
        """The part of the network that training changes, and that a checkpoint holds."""
        return self.network

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)
