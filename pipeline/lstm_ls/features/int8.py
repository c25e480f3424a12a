"""A network's linear layers in 8-bit integers, for a CPU. ONNX Runtime computes them.

A transformer's activations have a few huge channels, beside which the others would round to nothing. So
inputs and weights are both rotated by a Hadamard matrix, which spreads those out and leaves their product
as it is. Each token then gets a scale of its own. Nothing is calibrated, so no clip affects another.
"""

from collections.abc import Collection
from functools import cache, reduce

import numpy as np
import torch
from torch import Tensor, nn

from lstm_ls.features.sessions import open_session, run_in_threads
from lstm_ls.features.spec import Preprocessing
from lstm_ls.runtime.layers import replace_layers

BLOCK = 64  # channels that are rotated together
# Inputs keep 7 bits, since without VNNI a processor adds pairs of products in 16 bits.
LEVELS, ZERO = 63, 64
TOKENS_AT_ONCE = 128  # their way through the layer stays in a core's cache
LAYER = f"""
<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
layer (float[tokens, inputs] x) => (float[tokens, outputs] products, float[tokens, 1] steps)
<int64[2] in_blocks = {{-1, {BLOCK}}}, float levels = {{{LEVELS}}}, uint8 zero = {{{ZERO}}},
 int64[1] across = {{1}}, float least = {{1e-12}}, float one = {{1}}>
{{
    blocks = Reshape(x, in_blocks)
    turned_blocks = MatMul(blocks, rotation)
    shape = Shape(x)
    turned = Reshape(turned_blocks, shape)
    sizes = Abs(turned)
    largest = ReduceMax(sizes, across)
    exact_steps = Div(largest, levels)
    steps = Max(exact_steps, least)
    step_list = Squeeze(steps, across)
    tokens = Shape(step_list)
    zeros = Expand(zero, tokens)
    rounded = QuantizeLinear <axis = 0> (turned, step_list, zeros)
    products = com.microsoft.MatMulIntegerToFloat(rounded, weight, one, scales, zero)
}}
"""


class Int8Linear(nn.Module):
    """A linear layer with 8-bit weights and inputs, for inference only."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = (layer.weight.detach().reshape(-1, BLOCK) @ _rotation()).view(layer.weight.shape)
        scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        constants = {
            "rotation": _rotation(),
            "weight": weight.div_(scales[:, None]).round_().to(torch.int8).T,
            "scales": scales,
        }
        self.session = open_session(LAYER, constants)
        self.offsets = (torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()).numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        x, threads = inputs.flatten(0, -2).contiguous().numpy(), torch.get_num_threads()
        y = np.empty((len(x), len(self.offsets)), np.float32)
        count = min(len(x), threads * -(-len(x) // (threads * TOKENS_AT_ONCE)))

        def compute(some: np.ndarray, into: np.ndarray) -> None:
            products, steps = self.session.run(None, {"x": some})
            np.multiply(products, steps, out=into)
            into += self.offsets

        run_in_threads(compute, np.array_split(x, count), np.array_split(y, count))
        return torch.from_numpy(y).view(*inputs.shape[:-1], -1)


@cache
def _rotation() -> Tensor:
    hadamard = reduce(torch.kron, [torch.tensor([[1.0, 1], [1, -1]])] * (BLOCK.bit_length() - 1))
    # Mixed signs, or a channel-wide offset would gather in one channel.
    signs = torch.randint(2, (BLOCK, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return signs * hadamard / BLOCK**0.5


def heavy_layers(network: nn.Module, preprocessing: Preprocessing) -> set[nn.Module]:
    """Return the linear layers that run on many tokens of an image. The others take no time."""
    heavy: set[nn.Module] = set()

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        if inputs[0].shape[:-1].numel() > 1 and inputs[0].shape[-1] % BLOCK == 0:
            heavy.add(layer)

    hooks = [layer.register_forward_pre_hook(note) for layer in network.modules() if type(layer) is nn.Linear]
    with torch.inference_mode():
        network.eval()(torch.zeros(1, 3, preprocessing.length, *preprocessing.crop).squeeze(2))
    for hook in hooks:
        hook.remove()
    return heavy


def quantise(network: nn.Module, heavy: Collection[nn.Module]) -> None:
    """Replace the `heavy` linear layers with `Int8Linear`, and GELU's tanh form with the exact one."""

    def replacement(layer: nn.Module) -> nn.Module:
        if isinstance(layer, nn.Linear) and layer in heavy and layer.in_features % BLOCK == 0:
            return Int8Linear(layer)
        # The exact function takes a third as long, and differs by less than the rounding does.
        return nn.GELU() if type(layer).__name__ == "GELUTanh" else layer

    replace_layers(network, replacement)
