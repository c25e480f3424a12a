"""What the prefix tree and beam search ask of a network."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

State = tuple[Tensor, ...]  # each (n, ...)


class Decoder(nn.Module, ABC):
    """It is driven a step at a time: `start`, then for each word `embed`, `step` and `logits`.

    Videos are (n, features), or (n, frames, features) for a decoder that `reads_frames`.
    """

    @abstractmethod
    def standardise(self, mean: Tensor, variance: Tensor) -> None:
        """Take each feature's mean and variance over the training videos."""

    @abstractmethod
    def start(self, videos: Tensor) -> State: ...

    @abstractmethod
    def embed(self, words: Tensor) -> Tensor:
        """All of a word's input that no state changes, so that it is computed once for each word."""

    @abstractmethod
    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        """The output and the next state. All rows of one call have had as many words."""

    @abstractmethod
    def logits(self, outputs: Tensor) -> Tensor:
        """(n, vocabulary)"""

    @abstractmethod
    def costs(self, outputs: Tensor, rows: Tensor, words: Tensor) -> Tensor:
        """`-logits(outputs).log_softmax(1)[rows, words]`, in the way that trains fastest."""

    def auxiliary_loss(self, videos: Tensor, clips: Tensor, sentences: Tensor) -> Tensor | float:
        """What this decoder adds to the objective, for padded sentences and each one's row of `videos`."""
        return 0.0
