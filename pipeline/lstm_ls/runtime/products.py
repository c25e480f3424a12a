"""Large float32 matrix products.

On a CPU, torch gives them to MKL, which is tuned for Intel's. On AMD processors with AVX-512, oneDNN takes
about a quarter less time. The two differ only in their rounding, and in that oneDNN's has no gradient.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

# oneDNN compiles a kernel for each new shape, which a smaller matrix does not repay.
LEAST_ELEMENTS = 500_000


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias`."""
    return (_by_onednn if _suits_onednn(weight) else functional.linear)(inputs, weight, bias)


def weight_gradient(gradients: Tensor, inputs: Tensor) -> Tensor:
    """`gradients.T @ inputs`."""
    if _suits_onednn(gradients):
        # It copies a transposed first operand, which must therefore be the narrow one.
        return _by_onednn(inputs.T, gradients.T, None).T.contiguous()
    return gradients.T @ inputs


def keep_no_kernels() -> None:
    """Where shapes seldom recur, the caches of kernels only waste a gigabyte. Call this before their use."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")


def _suits_onednn(matrix: Tensor) -> bool:
    if torch.is_grad_enabled() or matrix.numel() < LEAST_ELEMENTS:
        return False
    return matrix.is_cpu and matrix.dtype == torch.float32 and _prefers_onednn()


@cache
def _prefers_onednn() -> bool:
    # The operator is not public, so it is tried first.
    with suppress(OSError, AttributeError, RuntimeError):
        _by_onednn(torch.ones(1, 1), torch.ones(1, 1), None)
        is_amd = "AuthenticAMD" in Path("/proc/cpuinfo").read_text()
        return is_amd and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return False


def _by_onednn(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    bias = None if bias is None else bias.contiguous()  # it would ignore the stride
    found: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return found
