"""Beam search that reads a clip's prompt once, and lets each hypothesis attend only to its ancestors."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache

from lstm_ls.captioning.backends.transformers.prompt_cache import PromptCache


class Hypothesis(NamedTuple):
    tokens: list[int]  # with the end token, unless the search stopped first
    total: float  # its log probability


def beam_search(
    network: Any,
    prompts: PromptCache,
    beam: int,
    most_tokens: int,
    ends: list[int],
    constrain: Callable[[Tensor, Tensor], Tensor],
    can_stop: Callable[[list[int]], bool] = lambda _: False,
) -> list[list[Hypothesis]]:
    """Return each clip's best hypotheses. A finished one stays in the beam until better ones displace it.

    `constrain(tokens, log_probabilities)` sets those of forbidden tokens to minus infinity. A clip's
    search stops once each of its hypotheses is finished or satisfies `can_stop`.
    """
    count, length, logits = len(prompts.logits), prompts.length, prompts.logits
    device, cache = logits.device, DynamicCache(prompts.layers)
    clips, found = list(range(count)), {}
    tokens = torch.zeros((count, 1, 0), dtype=torch.long, device=device)  # (clips, beam, depth)
    totals = logits.new_zeros((count, 1))
    is_done = torch.zeros_like(totals, dtype=torch.bool)
    mask = torch.ones((count, 1, length), dtype=torch.bool, device=device)  # (clips, beam, row)

    for depth in range(most_tokens):
        gains = constrain(tokens.flatten(0, 1), logits.flatten(0, 1).log_softmax(1)).view_as(logits)
        gains[is_done] = -math.inf
        gains[..., ends[0]] = gains[..., ends[0]].masked_fill(is_done, 0)
        candidates = (totals[..., None] + gains).flatten(1)
        totals, chosen = candidates.topk(min(beam, candidates.shape[1]))
        parents = torch.arange(len(clips), device=device)[:, None], chosen // gains.shape[2]
        tokens = torch.cat([tokens[parents], chosen[..., None] % gains.shape[2]], 2)
        is_done = torch.isin(tokens[..., -1], tokens.new_tensor(ends)) | ~totals.isfinite()
        itself = torch.eye(totals.shape[1], dtype=torch.bool, device=device).expand(len(clips), -1, -1)
        mask = torch.cat([mask[parents], itself], 2)

        for clip, rows, scores in zip(clips, tokens.tolist(), totals.tolist(), strict=True):
            found[clip] = rows, scores
        is_enough = is_done.new_tensor([list(map(can_stop, found[clip][0])) for clip in clips])
        (live,) = (~(is_done | is_enough).all(1)).nonzero(as_tuple=True)
        if not len(live) or depth + 1 == most_tokens:
            break
        if len(live) < len(clips):
            cache.batch_select_indices(live)
            clips = [clips[row] for row in live.tolist()]
            tokens, totals, is_done, mask = (part[live] for part in (tokens, totals, is_done, mask))
        logits = network(
            inputs_embeds=network.get_input_embeddings()(tokens[..., -1]),
            attention_mask=mask[:, None],
            position_ids=torch.full_like(tokens[..., -1], length + depth),
            cache=cache,
            use_cache=True,
        ).logits

    return [
        [Hypothesis(_ended(row, ends), total) for row, total in zip(*one, strict=True) if total > -math.inf]
        for one in found.values()
    ]


def _ended(tokens: list[int], ends: list[int]) -> list[int]:
    return next((tokens[: index + 1] for index, token in enumerate(tokens) if token in ends), tokens)
