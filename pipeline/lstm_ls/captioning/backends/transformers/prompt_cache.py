"""The key-value cache of a batch of prompts, and the scoring of sentences that continue them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache

from lstm_ls.captioning.backends.transformers.prefix_tree import TokenTree, build_tree

TOKENS_AT_ONCE = 512  # each has a logit for the whole vocabulary


class PromptCache(NamedTuple):
    layers: list[tuple[Tensor, Tensor]]  # each one's keys and values, (clips, heads, length, size)
    logits: Tensor  # (clips, 1, vocabulary), of the first token that follows

    @classmethod
    def read(cls, network: Any, embedded: Tensor) -> "PromptCache":
        """Run the network over the prompts' embeddings, (clips, length, width)."""
        cache = DynamicCache()
        logits = network(inputs_embeds=embedded, cache=cache, use_cache=True, logits_to_keep=1).logits
        return cls([(keys, values) for keys, values, *_ in cache], logits)

    @property
    def length(self) -> int:
        return self.layers[0][0].shape[2]

    def log_probs(
        self, network: Any, sentences: Mapping[int, Sequence[Sequence[int]]]
    ) -> Iterator[tuple[int, list[float]]]:
        """Yield each clip's index with its sentences' log probabilities, scoring several clips a pass."""
        trees = {clip: build_tree(self.length, some) for clip, some in sentences.items() if some}
        clips = sorted(trees, key=lambda clip: len(trees[clip].tokens))
        while clips:
            count = max(1, TOKENS_AT_ONCE // max(1, len(trees[clips[-1]].tokens)))
            clips, batch = clips[:-count], {clip: trees[clip] for clip in clips[-count:]}
            for clip, logits in zip(batch, self._logits(network, batch), strict=True):
                yield clip, batch[clip].totals(torch.cat([self.logits[clip], logits])).tolist()

    def _logits(self, network: Any, trees: Mapping[int, TokenTree]) -> Tensor:
        """Return the trees' logits, (clips, most tokens, vocabulary). Padding attends only to itself."""
        size, device = max(1, *(len(tree.tokens) for tree in trees.values())), self.logits.device
        tokens = torch.tensor([tree.tokens + [0] * (size - len(tree.tokens)) for tree in trees.values()])
        mask = torch.eye(self.length + size, dtype=torch.bool).repeat(len(trees), 1, 1)
        for own, tree in zip(mask, trees.values(), strict=True):
            own[: len(tree.attention_mask), : len(tree.attention_mask)] = tree.attention_mask
        mask, clips = mask[:, self.length :].to(device), list(trees)
        logits: Tensor = network(
            inputs_embeds=network.get_input_embeddings()(tokens.to(device)),
            attention_mask=mask[:, None],
            position_ids=mask.sum(2) - 1,
            cache=DynamicCache([(keys[clips], values[clips]) for keys, values in self.layers]),
            use_cache=True,
        ).logits
        return logits
