"""The paper's network, Eq. 3-6: the video is the LSTM's first input, and the words follow."""

import torch
from torch import Tensor, nn

from lstm_ls.captioning.backends.lstm.decoder import Decoder, State
from lstm_ls.captioning.backends.lstm.recurrence import Recurrence
from lstm_ls.captioning.backends.lstm.softmax import softmax_costs
from lstm_ls.config.settings import Model


class LstmDecoder(Decoder):
    """The paper's LSTM decoder, and the base class of the others and of users' own (docs/training.md).

    A subclass may override `see`, `start` and `step`. For a batch of n videos, `see(videos)` returns their
    embeddings, (n, hidden_size), and `start(videos)` returns the first state, which is a tuple of tensors
    that each have n rows. `step(embedded, state)` returns the output, (n, hidden_size), and the next state.

    `videos` is (n, features). If the subclass sets `reads_frames = True`, it is (n, model.frames, features),
    and `see` must reduce each video's frames to one vector.
    """

    reads_frames = False
    centre: Tensor
    scale: Tensor

    def __init__(self, settings: Model, feature_size: int, vocabulary_size: int) -> None:
        super().__init__()
        size = settings.hidden_size
        self.register_buffer("centre", torch.zeros(feature_size))
        self.register_buffer("scale", torch.ones(()))
        self.video = nn.Linear(feature_size, size)  # T_v
        self.words = nn.Embedding(vocabulary_size, size)  # T_s
        self.input_gates = nn.Linear(size, 4 * size)  # T and b of the gates i, f, g, o
        self.recurrent_gates = Recurrence(size)  # R
        self.softmax = nn.Linear(size, vocabulary_size)  # T_h
        self.dropout_share, self.noise = settings.dropout, settings.noise
        # The video is shown only once, so the forget gate starts open: otherwise it has faded by the verb.
        self.input_gates.bias.data[size : 2 * size] += 2

    def standardise(self, mean: Tensor, variance: Tensor) -> None:
        """Centre on the training videos, and scale so that their features have a mean variance of 1."""
        self.centre.copy_(mean)
        spread = variance.mean().sqrt()
        self.scale.fill_(1 / spread if spread > 1e-6 * mean.abs().max() else 1)

    def dropout(self, x: Tensor) -> Tensor:
        """Apply dropout. `nn.Dropout` takes three times as long to draw its mask on a CPU."""
        if not self.training:
            return x
        return x * torch.rand_like(x).ge_(self.dropout_share).div_(1 - self.dropout_share)

    def see(self, videos: Tensor) -> Tensor:
        """Embed the videos (Eq. 3): (..., features) -> (..., size)."""
        standard = (videos - self.centre) * self.scale
        if self.training and self.noise:
            standard = standard + self.noise * torch.randn_like(standard)
        x: Tensor = self.video(standard)
        return x

    def start(self, videos: Tensor) -> State:
        """Return the state (h, c) after the video."""
        x = self.dropout(self.see(videos))
        return cell(self.input_gates(x), torch.zeros_like(x))

    def embed(self, words: Tensor) -> Tensor:
        """Embed the words (Eq. 4), and return their share of the gates: (n,) -> (n, 4 * size)."""
        gates: Tensor = self.input_gates(self.dropout(self.words(words)))
        return gates

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        """Return the output, (n, size), and the next state (Eq. 5)."""
        h, c = state
        state = cell(self.recurrent_gates.add_to(embedded, h), c)
        return state[0], state

    def logits(self, outputs: Tensor) -> Tensor:
        """Return the logits of Eq. 6: (n, size) -> (n, vocabulary)."""
        logits: Tensor = self.softmax(self.dropout(outputs))
        return logits

    def costs(self, outputs: Tensor, rows: Tensor, words: Tensor) -> Tensor:
        return softmax_costs(self.dropout(outputs), self.softmax.weight, self.softmax.bias, rows, words)


def cell(gates: Tensor, c: Tensor) -> State:
    i, f, g, o = gates.chunk(4, dim=1)
    c = g.tanh() * i.sigmoid() + c * f.sigmoid()
    return c.tanh() * o.sigmoid(), c
