"""S2VT (Venugopalan et al. 2015a): two stacked LSTMs read the frames, and then write the sentence."""

import torch
from torch import Tensor, nn

from lstm_ls.captioning.backends.lstm.decoder import State
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder, cell
from lstm_ls.config.settings import Model


class S2vtDecoder(LstmDecoder):
    """Two LSTMs. The first reads frames, then zeros; the second, its output with zeros, then words."""

    reads_frames = True

    def __init__(self, settings: Model, feature_size: int, vocabulary_size: int) -> None:
        super().__init__(settings, feature_size, vocabulary_size)
        size = settings.hidden_size
        self.reader = nn.LSTMCell(size, size)
        self.reader.bias_ih.data[size : 2 * size] += 2  # its forget gate starts open too
        self.reader_gates = nn.Linear(size, 4 * size, bias=False)

    def start(self, videos: Tensor) -> State:
        frames = self.dropout(self.see(videos))  # (n, frames, size)
        read: State = (torch.zeros_like(frames[:, 0]),) * 2
        written = read
        for frame in frames.unbind(1):
            read = self.reader(frame, read)
            _, written = super().step(self.input_gates.bias + self.reader_gates(read[0]), written)
        return torch.arange(len(videos), device=videos.device), *read, *written

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        """Advance both LSTMs. The first reads no word, so it runs once a video, and not once a prefix."""
        videos, h, c = state[:3]
        distinct, inverse = videos.unique(return_inverse=True)
        rows = torch.arange(len(videos), device=videos.device)
        firsts = torch.full_like(distinct, len(rows)).scatter_reduce(0, inverse, rows, "amin")
        h, c = h.index_select(0, firsts), c.index_select(0, firsts)
        # Its input is zeros, which need no product.
        h, c = cell(torch.addmm(self.reader.bias_ih + self.reader.bias_hh, h, self.reader.weight_hh.T), c)
        output, written = super().step(embedded + self.reader_gates(h).index_select(0, inverse), state[3:])
        return output, (videos, h.index_select(0, inverse), c.index_select(0, inverse), *written)
