"""The recurrent weights, which every step multiplies by.

Autograd would form their whole gradient at each step, and add these up. Within `unrolled`, the steps' rows
are kept, and the gradient is one product of them all.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

Rows = list[tuple[Tensor, Tensor]]  # each step's gradient and its h


class Recurrence(nn.Linear):
    def __init__(self, size: int) -> None:
        super().__init__(size, 4 * size, bias=False)
        # An anchor for the weights, whose gradient autograd asks for only after every step's.
        self.pending: tuple[Tensor, Rows] | None = None

    def add_to(self, gates: Tensor, h: Tensor) -> Tensor:
        if self.pending is None:
            return torch.addmm(gates, h, self.weight.T)
        found: Tensor = _Step.apply(gates, h, self.weight.detach(), *self.pending)
        return found


@contextmanager
def unrolled(network: nn.Module) -> Iterator[None]:
    """Within this context, each `Recurrence` computes its weights' gradient once for all steps."""
    layers = [
        layer for layer in network.modules() if isinstance(layer, Recurrence) and torch.is_grad_enabled()
    ]
    for layer in layers:
        rows: Rows = []
        layer.pending = _AllSteps.apply(layer.weight, rows), rows
    try:
        yield
    finally:
        for layer in layers:
            layer.pending = None


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, h: Tensor, weight: Tensor, _anchor: Tensor, rows: Rows) -> Tensor:
        ctx.save_for_backward(h, weight)
        ctx.rows = rows
        return torch.addmm(gates, h, weight.T)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        h, weight = ctx.saved_tensors
        ctx.rows.append((gradient, h))
        return gradient, gradient @ weight, None, gradient.new_zeros(()), None


class _AllSteps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, rows: Rows) -> Tensor:
        ctx.rows = rows
        return weight.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        gradients, hs = map(torch.cat, zip(*ctx.rows, strict=True))
        ctx.rows.clear()
        return gradients.T @ hs, None
