"""Large matrix products.

On a CPU, torch gives float32 ones to MKL, which is tuned for Intel's. On AMD processors with AVX-512,
oneDNN takes less time. The two differ only in their rounding, and in that oneDNN's has no gradient.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

# oneDNN compiles a kernel for each new shape, which a smaller matrix does not repay.
LEAST_ELEMENTS = 500_000
LEAST_ROUNDED_WIDTH = 128  # a thinner product is not worth its casts
CPU_INFO = Path("/proc/cpuinfo")


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias`."""
    return (_by_onednn if _suits_onednn(weight) else functional.linear)(inputs, weight, bias)


def speed_up(network: nn.Module, *, may_round: bool = False) -> None:
    """Has its linear layers use `linear` or, if they `may_round`, the large frozen ones bfloat16.

    That is only on a processor that has instructions for it.
    """
    for layer in (one for one in network.modules() if type(one) is nn.Linear):
        is_frozen = not any(one.requires_grad for one in layer.parameters())
        if may_round and is_frozen and min(layer.weight.shape) >= LEAST_ROUNDED_WIDTH and _has_bfloat16():
            layer.forward = _roughly(layer)  # type: ignore[method-assign, assignment]
        else:
            layer.forward = partial(linear, weight=layer.weight, bias=layer.bias)  # type: ignore[method-assign]


def weight_gradient(gradients: Tensor, inputs: Tensor) -> Tensor:
    """`gradients.T @ inputs`."""
    if _suits_onednn(gradients):
        # It copies a transposed first operand, which must therefore be the narrow one.
        return _by_onednn(inputs.T, gradients.T, None).T.contiguous()
    return gradients.T @ inputs


def keep_few_kernels() -> None:
    """Where shapes seldom recur, whole caches of kernels waste a gigabyte. Call this before their use."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "32")


def _roughly(layer: nn.Linear) -> Callable[[Tensor], Tensor]:
    """The weights are read at the first use, so that an adapter can be merged into them before it."""
    halved = cache(lambda: (layer.weight.bfloat16(), None if layer.bias is None else layer.bias.bfloat16()))

    def forward(inputs: Tensor) -> Tensor:
        if inputs.is_cpu:
            return functional.linear(inputs.bfloat16(), *halved()).float()
        return linear(inputs, layer.weight, layer.bias)

    return forward


def _has_bfloat16() -> bool:
    return "avx512_bf16" in _processor()


@cache
def _processor() -> str:
    return CPU_INFO.read_text() if CPU_INFO.exists() else ""


def _suits_onednn(matrix: Tensor) -> bool:
    if torch.is_grad_enabled() or matrix.numel() < LEAST_ELEMENTS:
        return False
    return matrix.is_cpu and matrix.dtype == torch.float32 and _prefers_onednn()


@cache
def _prefers_onednn() -> bool:
    # The operator is not public, so it is tried first.
    with suppress(AttributeError, RuntimeError):
        _by_onednn(torch.ones(1, 1), torch.ones(1, 1), None)
        return "AuthenticAMD" in _processor() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return False


def _by_onednn(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    bias = None if bias is None else bias.contiguous()  # it would ignore the stride
    found: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return found
