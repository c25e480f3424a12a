"""SA (Yao et al. 2015): before each word, soft attention weighs the frames anew."""

from torch import Tensor, nn

from lstm_ls.captioning.backends.lstm.decoder import State
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.config.settings import Model


class AttentionDecoder(LstmDecoder):
    reads_frames = True

    def __init__(self, settings: Model, feature_size: int, vocabulary_size: int) -> None:
        super().__init__(settings, feature_size, vocabulary_size)
        size = settings.hidden_size
        self.initial = nn.Linear(size, 2 * size)
        self.key = nn.Linear(size, size)
        self.query = nn.Linear(size, size, bias=False)
        self.relevance = nn.Linear(size, 1, bias=False)
        self.context_gates = nn.Linear(size, 4 * size, bias=False)

    def start(self, videos: Tensor) -> State:
        frames = self.dropout(self.see(videos))  # (n, frames, size)
        h, c = self.initial(frames.mean(1)).tanh().chunk(2, dim=1)
        return h, c, frames, self.key(frames)

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        h, c, frames, keys = state
        weights = self.relevance((keys + self.query(h)[:, None]).tanh()).softmax(1)  # (n, frames, 1)
        context = (weights * frames).sum(1)  # (n, size)
        output, (h, c) = super().step(embedded + self.context_gates(context), (h, c))
        return output, (h, c, frames, keys)
