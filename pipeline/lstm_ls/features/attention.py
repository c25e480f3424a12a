"""Attention for SmolVLM's vision tower on a CPU, in float32. ONNX Runtime computes it.

On an AMD processor with AVX-512, that takes half as long as torch does.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from lstm_ls.features.sessions import open_session, side_by_side

NAME = "lstm_ls_tower"
GRAPH = """
<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
attention (float[frames, some, width] queries, float[frames, n, width] keys, float[frames, n, width] values)
    => (float[frames, some, width] answers)
{{
    answers = com.microsoft.MultiHeadAttention
        <num_heads = {heads}, scale = {scale:e}> (queries, keys, values)
}}
"""


def replace_attention(model: Any) -> None:
    """Another architecture's tower may mask pairs of tokens, and is left as it is."""
    if model.config.model_type == "smolvlm":
        AttentionInterface.register(NAME, attend)
        model.set_attn_implementation({"vision_config": NAME})


def attend(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scaling: float, **__: object
) -> tuple[Tensor, None]:
    """(frames, heads, n, size) -> (frames, n, heads, size). Only merged tokens come with a mask."""
    if mask is not None:
        return scaled_dot_product_attention(query, key, value, mask, scale=scaling).transpose(1, 2), None
    queries, keys, values = (one.transpose(1, 2).flatten(2).numpy() for one in (query, key, value))
    answers, session = np.empty_like(queries), _session(query.shape[1], scaling)

    def compute(some: np.ndarray, into: np.ndarray) -> None:
        (into[:],) = session.run(None, {"queries": some, "keys": keys, "values": values})

    count = min(queries.shape[1], torch.get_num_threads())
    side_by_side(compute, np.array_split(queries, count, 1), np.array_split(answers, count, 1))
    return torch.from_numpy(answers).unflatten(2, (query.shape[1], -1)), None


@cache
def _session(heads: int, scale: float) -> Any:
    return open_session(GRAPH.format(heads=heads, scale=scale), {})
