"""The paper's network with a temporal encoder, which its authors leave to future work."""

from torch import Tensor, nn

from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.config.settings import Model
from lstm_ls.runtime.devices import without_tf32


class TemporalDecoder(LstmDecoder):
    """A bidirectional LSTM reads the frames, and what it finds is added to their mean."""

    reads_frames = True

    def __init__(self, settings: Model, feature_size: int, vocabulary_size: int) -> None:
        super().__init__(settings, feature_size, vocabulary_size)
        self.encoder = nn.LSTM(
            settings.hidden_size, settings.hidden_size, batch_first=True, bidirectional=True
        )

    def see(self, videos: Tensor) -> Tensor:
        frames = super().see(videos)  # (n, frames, size)
        with without_tf32():
            forwards, backwards = self.encoder(frames)[0].chunk(2, dim=2)
        x: Tensor = (frames + forwards + backwards).mean(1)
        return x
