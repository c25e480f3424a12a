"""Quicker layers in place of a network's own."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from lstm_ls.runtime.arithmetic import has_bfloat16

LEAST_ROUNDED_WIDTH = 128  # a thinner product is not worth its casts


def replace_layers(network: nn.Module, replacement: Callable[[nn.Module], nn.Module]) -> None:
    for name in list(dict(network.named_modules()))[1:]:
        network.set_submodule(name, replacement(network.get_submodule(name)))


def lay_out_by_token(network: nn.Module) -> None:
    """Make a vision encoder's patch embeddings contiguous, or each later layer would copy them twice."""
    for layer in network.modules():
        if type(layer).__name__ in ("SiglipVisionEmbeddings", "SmolVLMVisionEmbeddings"):
            layer.register_forward_hook(lambda _, __, tokens: tokens.contiguous())


def round_frozen_layers(network: nn.Module) -> None:
    """Make large frozen linear layers compute in bfloat16, on a processor with instructions for it."""

    def replacement(layer: nn.Module) -> nn.Module:
        if type(layer) is not nn.Linear or any(one.requires_grad for one in layer.parameters()):
            return layer
        return Bf16Linear(layer) if min(layer.weight.shape) >= LEAST_ROUNDED_WIDTH else layer

    if has_bfloat16():
        replace_layers(network, replacement)


def round_all_but_logits(network: Any) -> None:
    """Run an untrained language model in bfloat16, except its logits: 1 caption in 8 would change."""
    round_frozen_layers(network.requires_grad_(False).get_decoder())
    if has_bfloat16():
        network.get_output_embeddings().register_forward_pre_hook(_to_onednn)
        network.get_output_embeddings().register_forward_hook(lambda _, __, logits: logits.to_dense())


def _to_onednn(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    """Send a layer's input to oneDNN, which on an AMD processor takes half the time of torch's default."""
    return inputs[0].to_mkldnn() if inputs[0].is_cpu else inputs[0]


class Bf16Linear(nn.Linear):
    """A frozen linear layer that multiplies in bfloat16 on a CPU."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu:
            return functional.linear(input.bfloat16(), *self._bfloat16_weights).float()
        return super().forward(input)

    @cached_property
    def _bfloat16_weights(self) -> tuple[Tensor, Tensor | None]:
        """The weights in bfloat16, converted at first use, so that an adapter can be merged before."""
        return self.weight.bfloat16(), None if self.bias is None else self.bias.bfloat16()
