"""Sampling several answers to each of a clip's prompts, with random numbers that are that clip's alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from lstm_ls.captioning.backends.transformers.prompt_cache import PromptCache

TEMPERATURE, TOP_K = 0.7, 20
# Each clip starts from it anew. A hash of the clip would draw other samples after any change of rounding.
SEED = 0


@dataclass
class Answer:
    prompt: int  # its index
    is_greedy: bool
    tokens: list[int] = field(default_factory=list)
    total: float = 0.0  # the log probability of `tokens`
    stops: list[float] = field(default_factory=list)  # at n: that of the first n tokens, and a stop token


class Sampler:
    """Chooses the tokens of each prompt's greedy answer and of n samples, as a network gives their logits."""

    def __init__(
        self,
        prompts: int,
        n: int,
        constrain: Callable[[Tensor, Tensor], Tensor],
        stop_tokens: Sequence[int],
        is_finished: Callable[[list[int]], bool],
    ) -> None:
        """`constrain(tokens, log_probabilities)` sets those of forbidden tokens to minus infinity."""
        self.answers = [Answer(prompt, not number) for prompt in range(prompts) for number in range(1 + n)]
        self.live = list(range(len(self.answers)))  # the indices of those that are not finished
        self._constrain, self._stop_tokens, self._is_finished = constrain, list(stop_tokens), is_finished
        self._random = torch.Generator().manual_seed(SEED)

    def step(self, logits: Tensor) -> None:
        """Add a token to each live answer, given their logits, (live, vocabulary)."""
        answers, log_probs = [self.answers[row] for row in self.live], logits.float().log_softmax(1)
        stops = log_probs[:, self._stop_tokens].logsumexp(1).tolist()
        so_far = torch.tensor([one.tokens for one in answers], dtype=torch.long, device=logits.device)
        best, tokens = (part.cpu() for part in self._constrain(so_far, log_probs).topk(TOP_K))
        # Every answer draws, so that one which finishes sooner does not change the others.
        draws = torch.rand(len(self.answers), 1, generator=self._random)[self.live]
        sums = (best / TEMPERATURE).softmax(1).cumsum(1)
        ranks = (sums < draws * sums[:, -1:]).sum(1).tolist()
        for row, answer in enumerate(answers):
            rank = 0 if answer.is_greedy else ranks[row]
            answer.stops.append(answer.total + stops[row])
            answer.tokens.append(int(tokens[row, rank]))
            answer.total += float(best[row, rank])
        self.live = [row for row in self.live if not self._is_finished(self.answers[row].tokens)]


def sample_as_tree(network: Any, prompts: PromptCache, sampler: Sampler) -> None:
    """Run a sampler to its end. Answers share the tokens that they begin with, so agreement saves time.

    All the prompts and answers make one sequence, in which a token attends only to its prompt and ancestors.
    """
    device, count = prompts.logits.device, len(prompts.logits)
    cache = DynamicCache(
        [tuple(part.transpose(0, 1).flatten(1, 2)[None] for part in layer) for layer in prompts.layers]
    )
    # A row for each distinct beginning: a prompt's index, and then tokens.
    rows: dict[tuple[int, ...], int] = {(prompt,): prompt for prompt in range(count)}
    mask = torch.eye(count, dtype=torch.bool, device=device).repeat_interleave(prompts.length, 1)
    logits = prompts.logits[:, 0]

    def beginnings() -> list[tuple[int, ...]]:
        return [(sampler.answers[row].prompt, *sampler.answers[row].tokens) for row in sampler.live]

    while True:
        sampler.step(logits[[rows[one] for one in beginnings()]])
        if not (new := list(dict.fromkeys(beginnings()))):
            return
        itself = torch.eye(len(new), dtype=torch.bool, device=device)
        mask = torch.cat([mask[[rows[one[:-1]] for one in new]], itself], 1)
        rows = {one: row for row, one in enumerate(new)}
        tokens = torch.tensor([[one[-1] for one in new]], device=device)
        logits = network(
            inputs_embeds=network.get_input_embeddings()(tokens),
            attention_mask=mask[None, None],
            position_ids=mask.sum(1)[None] - 1,
            cache=cache,
            use_cache=True,
        ).logits[0]
