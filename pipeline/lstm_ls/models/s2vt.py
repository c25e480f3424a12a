"""S2VT (Venugopalan et al. 2015a): two stacked LSTMs read the frames, and then write the sentence."""

import torch
from torch import Tensor, nn

from lstm_ls.config.settings import Model
from lstm_ls.models.decoder import State
from lstm_ls.models.lstm import LstmDecoder


class S2vtDecoder(LstmDecoder):
    """The first LSTM gets frames and then zeros. The second gets its output, with zeros and then words."""

    def __init__(self, settings: Model, feature_size: int, vocabulary_size: int) -> None:
        super().__init__(settings, feature_size, vocabulary_size)
        size = settings.hidden_size
        self.reader = nn.LSTMCell(size, size)
        self.reader.bias_ih.data[size : 2 * size] += 2  # its forget gate starts open too
        self.reader_gates = nn.Linear(size, 4 * size, bias=False)

    def start(self, videos: Tensor) -> State:
        frames = self.dropout(self.see(videos))  # (n, frames, size)
        state: State = (torch.zeros_like(frames[:, 0]),) * 4
        for frame in frames.unbind(1):
            _, state = self._both(frame, self.input_gates.bias, state)
        return state

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        return self._both(torch.zeros_like(state[0]), embedded, state)

    def _both(self, frame: Tensor, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        read = self.reader(frame, state[:2])
        output, written = super().step(embedded + self.reader_gates(read[0]), state[2:])
        return output, (*read, *written)
