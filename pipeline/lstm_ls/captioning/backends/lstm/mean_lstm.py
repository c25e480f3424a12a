"""LSTM (Venugopalan et al. 2015b): the mean-pooled video is fed at every step."""

import torch
from torch import Tensor, nn

from lstm_ls.captioning.backends.lstm.decoder import State
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.config.settings import Model


class MeanLstmDecoder(LstmDecoder):
    def __init__(self, settings: Model, feature_size: int, vocabulary_size: int) -> None:
        super().__init__(settings, feature_size, vocabulary_size)
        self.video_gates = nn.Linear(settings.hidden_size, 4 * settings.hidden_size, bias=False)

    def start(self, videos: Tensor) -> State:
        x = self.dropout(self.see(videos))  # (n, size)
        return torch.zeros_like(x), torch.zeros_like(x), self.video_gates(x)

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        h, c, video = state
        output, (h, c) = super().step(embedded + video, (h, c))
        return output, (h, c, video)
