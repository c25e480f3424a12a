"""The interface of a step-wise decoder, which the prefix tree and beam search drive."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

State = tuple[Tensor, ...]  # each (n, ...)


class Decoder(nn.Module, ABC):
    """A network that is run a word at a time: `start`, then for each word `embed`, `step` and `logits`.

    Videos are (n, features), or (n, frames, features) for a decoder that `reads_frames`.
    """

    @abstractmethod
    def standardise(self, mean: Tensor, variance: Tensor) -> None:
        """Set the input scaling from each feature's mean and variance over the training videos."""

    @abstractmethod
    def start(self, videos: Tensor) -> State:
        """Return the state before the first word."""

    @abstractmethod
    def embed(self, words: Tensor) -> Tensor:
        """Return the part of each word's input that does not depend on the state."""

    @abstractmethod
    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        """Return the output and the next state. All rows of one call are at the same depth."""

    @abstractmethod
    def logits(self, outputs: Tensor) -> Tensor:
        """Return the next word's logits, (n, vocabulary)."""

    @abstractmethod
    def costs(self, outputs: Tensor, rows: Tensor, words: Tensor) -> Tensor:
        """Return `-logits(outputs).log_softmax(1)[rows, words]`, in the way that trains fastest."""

    def auxiliary_loss(self, videos: Tensor, clips: Tensor, sentences: Tensor) -> Tensor | float:
        """Return what this decoder adds to the objective. `clips` has each sentence's row of `videos`."""
        return 0.0
