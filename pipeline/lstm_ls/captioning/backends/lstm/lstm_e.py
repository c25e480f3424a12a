"""LSTM-E (Pan et al. 2016a): the video and its sentence are also drawn together in one embedding."""

import torch
from torch import Tensor

from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.captioning.backends.lstm.vocabulary import END
from lstm_ls.config.settings import Model


class LstmEDecoder(LstmDecoder):
    def __init__(self, settings: Model, feature_size: int, vocabulary_size: int) -> None:
        super().__init__(settings, feature_size, vocabulary_size)
        self.relevance_weight = settings.relevance_weight

    def auxiliary_loss(self, videos: Tensor, clips: Tensor, sentences: Tensor) -> Tensor:
        """Return the relevance loss, |T_v v - T_s s|^2 / size. s is the binary TF vector, of sum 1."""
        words = sentences.sort(1).values
        is_new = torch.diff(words, prepend=words.new_full((len(words), 1), END)) != 0
        counted = (is_new & (words > END))[..., None]  # (n, words, 1)
        embedded = (self.words(words.clamp(min=0)) * counted).sum(1) / counted.sum(1).clamp(min=1)
        return self.relevance_weight * (self.see(videos).index_select(0, clips) - embedded).square().mean()
