"""A network's linear layers in 8-bit integers, for a CPU.

A transformer's activations have a few huge channels, beside which the others would round to nothing. So
inputs and weights are both turned by a Hadamard matrix, which spreads those out and leaves their product
as it is. Each token then gets a scale of its own. Nothing is calibrated, so no clip affects another.
"""

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from lstm_ls.features.description import Preprocessing
from lstm_ls.runtime.errors import UserError

BLOCK = 64  # channels that are turned together
# Inputs keep 7 bits, since without VNNI a processor adds pairs of products in 16 bits.
LEVELS, ZERO = 63, 64


class Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        # Mixed signs, or a channel-wide offset would gather in one channel.
        signs = torch.randint(2, (BLOCK, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
        self.rotation = signs * torch.tensor(hadamard(BLOCK), dtype=torch.float32) / BLOCK**0.5
        weight = self._turned(layer.weight.detach())
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.offsets = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
        self.packed = torch.ops.onednn.qlinear_prepack(
            (weight / self.scales[:, None]).round().to(torch.int8), None
        )

    def forward(self, inputs: Tensor) -> Tensor:
        x = self._turned(inputs)
        steps = torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True)).clamp(min=1e-12) / LEVELS
        # Torch converts to signed bytes five times as fast, and 7 bits read the same either way.
        levels = x.mul_(1 / steps).add_(ZERO + 0.5).to(torch.int8).view(torch.uint8)
        y: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels,
            1.0,
            ZERO,
            self.packed,
            self.scales,
            self.zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return y.mul_(steps).add_(self.offsets)

    def _turned(self, x: Tensor) -> Tensor:
        return (x.reshape(-1, BLOCK) @ self.rotation).view(x.shape)


def heavy_layers(network: nn.Module, preprocessing: Preprocessing) -> set[nn.Module]:
    """The linear layers that are called for many tokens of an image. The others take no time."""
    heavy: set[nn.Module] = set()

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        if inputs[0].shape[:-1].numel() > 1 and inputs[0].shape[-1] % BLOCK == 0:
            heavy.add(layer)

    hooks = [layer.register_forward_pre_hook(note) for layer in network.modules() if type(layer) is nn.Linear]
    with torch.inference_mode():
        network.eval()(torch.zeros(1, 3, preprocessing.length, *preprocessing.crop).squeeze(2))
    for hook in hooks:
        hook.remove()
    if not heavy:
        raise UserError("`precision: int8` is for transformers, and this backbone is none. Use `mixed`.")
    return heavy


def quantise(network: nn.Module, preprocessing: Preprocessing) -> None:
    """Replace the heavy layers, and GELU's tanh form."""
    heavy = heavy_layers(network, preprocessing)
    try:
        for parent in list(network.modules()):
            for name, layer in list(parent.named_children()):
                if layer in heavy and isinstance(layer, nn.Linear):
                    setattr(parent, name, Int8Linear(layer))
                elif type(layer).__name__ == "GELUTanh":
                    # The exact function takes a third as long, and differs by less than the rounding does.
                    setattr(parent, name, nn.GELU())
    except (AttributeError, RuntimeError) as error:
        raise UserError(f"This torch has no 8-bit layers here ({error}). Use `precision: mixed`.") from error
