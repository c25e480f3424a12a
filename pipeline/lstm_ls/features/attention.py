"""Attention for SmolVLM's vision tower on a CPU, in float32. ONNX Runtime computes it.

On an AMD processor with AVX-512, that takes half as long as torch does.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from lstm_ls.features.sessions import open_session, side_by_side

NAME = "lstm_ls_tower"
HEAD = """
<ir_version: 10, opset_import: ["": 21]>
head (float[n, size] queries, float[n, size] keys, float[n, size] values, float[n] bias)
    => (float[n, size] answers)
{
    scores = Gemm <transB = 1> (queries, keys, bias)
    weights = Softmax(scores)
    answers = MatMul(weights, values)
}
"""


def replace_attention(model: Any) -> None:
    """Another architecture's tower may mask pairs of tokens, and is left as it is."""
    if model.config.model_type == "smolvlm":
        AttentionInterface.register(NAME, attend)
        model.set_attn_implementation({"vision_config": NAME})


def attend(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scaling: float, **__: object
) -> tuple[Tensor, None]:
    """(frames, heads, n, size) -> (frames, n, heads, size). The mask is a number to add for each key."""
    frames, heads, count, size = query.shape
    bias = np.zeros(count, np.float32) if mask is None else mask.reshape(count).numpy()
    queries, keys, values = query.numpy(), key.numpy(), value.numpy()
    answers, session = np.empty((frames, count, heads, size), np.float32), _session()

    def compute(at: tuple[int, int]) -> None:
        given = {"queries": queries[at] * scaling, "keys": keys[at], "values": values[at], "bias": bias}
        (answers[at[0], :, at[1]],) = session.run(None, given)

    side_by_side(compute, np.ndindex(frames, heads))
    return torch.from_numpy(answers), None


@cache
def _session() -> Any:
    return open_session(HEAD, {})
