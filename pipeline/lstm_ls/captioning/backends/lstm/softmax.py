"""The cost of chosen words under a softmax layer, which is most of a training step's work."""

from typing import Any

import torch
from torch import Tensor

ROWS_AT_ONCE = 512  # MKL is a quarter slower on one product of them all


def softmax_costs(outputs: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, words: Tensor) -> Tensor:
    """Return `-linear(outputs, weight, bias).log_softmax(1)[rows, words]`.

    Autograd would make five arrays of (outputs, vocabulary) for this and its gradient. Here there is one.
    """
    costs: Tensor = _SoftmaxCosts.apply(outputs, weight, bias, rows, words)
    return costs


class _SoftmaxCosts(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, outputs: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, words: Tensor
    ) -> Tensor:
        table = outputs.new_empty(len(outputs), len(weight))
        for some, logits in zip(outputs.split(ROWS_AT_ONCE), table.split(ROWS_AT_ONCE), strict=True):
            torch.addmm(bias, some, weight.T, out=logits)
        chosen, peaks = table[rows, words], table.amax(1)
        torch.softmax(table, 1, out=table)
        ctx.save_for_backward(outputs, weight, rows, words, table)
        # The normaliser is read from the likeliest word, whose probability cannot underflow.
        return (peaks - table.amax(1).log())[rows] - chosen

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        outputs, weight, rows, words, table = ctx.saved_tensors
        # In place, so autograd refuses a second backward pass.
        table *= gradient.new_zeros(len(table)).index_add_(0, rows, gradient)[:, None]
        table.view(-1).index_add_(0, rows * table.shape[1] + words, -gradient)
        return table @ weight, table.T @ outputs, table.sum(0), None, None
