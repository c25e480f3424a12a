"""Two networks, on appearance and on optical flow, whose probabilities are mixed at each word."""

import math

import torch
from torch import Tensor

from lstm_ls.captioning.backends.lstm.decoder import Decoder, State
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder


class FusedDecoder(Decoder):
    """Mixes an RGB and a flow decoder of the same class. The flow's features come last in a video."""

    def __init__(self, rgb: Decoder, flow: LstmDecoder, flow_size: int, flow_weight: float) -> None:
        super().__init__()
        self.rgb, self.flow = rgb, flow
        self.flow_size, self.flow_weight = flow_size, flow_weight

    def standardise(self, mean: Tensor, variance: Tensor) -> None:
        self.rgb.standardise(mean[: -self.flow_size], variance[: -self.flow_size])
        self.flow.standardise(mean[-self.flow_size :], variance[-self.flow_size :])

    def start(self, videos: Tensor) -> State:
        return self.rgb.start(videos[..., : -self.flow_size]) + self.flow.start(
            videos[..., -self.flow_size :]
        )

    def embed(self, words: Tensor) -> Tensor:
        return torch.cat([self.rgb.embed(words), self.flow.embed(words)], 1)

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        (for_rgb, for_flow), half = embedded.chunk(2, 1), -(-len(state) // 2)
        rgb, rgb_state = self.rgb.step(for_rgb, state[:half])
        flow, flow_state = self.flow.step(for_flow, state[half:])
        return torch.cat([rgb, flow], 1), rgb_state + flow_state

    def logits(self, outputs: Tensor) -> Tensor:
        rgb, flow = outputs.tensor_split([-self.flow.softmax.in_features], 1)
        return torch.logaddexp(
            self.rgb.logits(rgb).log_softmax(1) + math.log(1 - self.flow_weight),
            self.flow.logits(flow).log_softmax(1) + math.log(self.flow_weight),
        )

    def costs(self, outputs: Tensor, rows: Tensor, words: Tensor) -> Tensor:
        rgb, flow = outputs.tensor_split([-self.flow.softmax.in_features], 1)
        return -torch.logaddexp(
            math.log(1 - self.flow_weight) - self.rgb.costs(rgb, rows, words),
            math.log(self.flow_weight) - self.flow.costs(flow, rows, words),
        )

    def auxiliary_loss(self, videos: Tensor, clips: Tensor, sentences: Tensor) -> Tensor | float:
        rgb = self.rgb.auxiliary_loss(videos[..., : -self.flow_size], clips, sentences)
        return rgb + self.flow.auxiliary_loss(videos[..., -self.flow_size :], clips, sentences)
