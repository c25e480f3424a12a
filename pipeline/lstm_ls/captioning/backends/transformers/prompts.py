"""One clip's prompt in a network, and the two ways to score and generate the answers that follow it."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

# Those for which test_general.py shows that `CachedPrompt` equals the library's plain forward pass.
CACHED_ARCHITECTURES = ("gemma3", "internvl", "qwen2_5_vl", "qwen3_vl", "smolvlm")
ANSWERS_AT_ONCE, TOKENS_AT_ONCE = 8, 512  # each answer copies the cache, and each token has all the logits

Tokens = Sequence[int]


class PlainPrompt:
    """Runs the whole network for each answer, vision encoder included. It suits any architecture."""

    def __init__(self, network: Any, inputs: Mapping[str, Any]) -> None:
        self.network, self.inputs = network, inputs
        self.tokens: Tensor = inputs["input_ids"]  # (1, length)

    def log_probs(self, answers: Sequence[Tokens]) -> Tensor:
        """Return each answer's log probability."""
        return torch.cat([_checkpointed(self._log_prob, answer) for answer in answers])

    def generate(self, rows: int, **options: Any) -> Any:
        """Return the output of the library's `generate`, for so many beams or samples."""
        return self.network.generate(**self.inputs, num_return_sequences=rows, **options)

    def _log_prob(self, answer: Tokens) -> Tensor:
        inputs, added = dict(self.inputs), len(answer) - 1
        for name, value in _per_token(self.inputs).items():  # an answer is text, as the prompt's end is
            inputs[name] = torch.cat([value, value[:, -1:].repeat_interleave(added, 1)], 1)
        inputs["input_ids"] = torch.cat([self.tokens, self.tokens.new_tensor([answer[:-1]])], 1)
        if "logits_to_keep" in inspect.signature(self.network.forward).parameters:
            inputs["logits_to_keep"] = len(answer)
        return _totals(self.network(**inputs, use_cache=False).logits[:, -len(answer) :], [answer])


class CachedPrompt:
    """Runs the vision encoder and the prompt once, and continues each answer from the key-value cache.

    The cache stops before the prompt's last token, whose logits are those of an answer's first.
    """

    def __init__(self, network: Any, inputs: Mapping[str, Any]) -> None:
        self.network = network
        self.tokens: Tensor = inputs["input_ids"]  # (1, length)
        modality = "video" if "pixel_values_videos" in inputs else "image"
        encode = getattr(network.base_model, f"get_{modality}_features")
        wanted = inspect.signature(encode).parameters
        encoded = encode(**{name: inputs[name] for name in inputs if name in wanted}, return_dict=True)
        rest = {name: value for name, value in inputs.items() if not name.startswith("pixel_")}
        rest |= {name: value[:, :-1] for name, value in _per_token(rest).items()}
        self._cache = _checkpointed(
            lambda: (
                network(
                    **rest, mm_encoder_outputs={modality: encoded}, use_cache=True, logits_to_keep=1
                ).cache
            )
        )
        # Qwen gives a video fewer positions than tokens, and keeps the difference for its latest prompt only.
        shift = getattr(network.base_model, "rope_deltas", None)
        self._shift = 0 if shift is None else int(shift)

    def log_probs(self, answers: Sequence[Tokens]) -> Tensor:
        """Return each answer's log probability."""
        size = max(1, min(ANSWERS_AT_ONCE, TOKENS_AT_ONCE // max(map(len, answers))))
        batches = (answers[start : start + size] for start in range(0, len(answers), size))
        return torch.cat([_checkpointed(self._log_probs, batch) for batch in batches])

    def generate(self, rows: int, **options: Any) -> Any:
        """Return the output of the library's `generate`, for so many beams or samples."""
        return self.network.generate(
            input_ids=self.tokens,
            attention_mask=torch.ones_like(self.tokens),
            position_ids=self._positions(0, self.tokens.shape[1]),
            cache=self._copies(rows),
            num_return_sequences=rows,
            **options,
        )

    def _log_probs(self, answers: Sequence[Tokens]) -> Tensor:
        last, start = int(self.tokens[0, -1]), self.tokens.shape[1] - 1
        rows = [self.tokens.new_tensor([last, *answer[:-1]]) for answer in answers]
        # Padding comes last, so no token of an answer attends to it.
        tokens = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=last)
        logits = self.network(
            input_ids=tokens,
            position_ids=self._positions(start, tokens.shape[1]).expand_as(tokens),
            cache=self._copies(len(answers)),
            use_cache=True,
        ).logits
        return _totals(logits, answers)

    def _positions(self, start: int, count: int) -> Tensor:
        return torch.arange(start, start + count, device=self.tokens.device)[None] + self._shift

    def _copies(self, count: int) -> Any:
        """Return a cache with so many rows. It keeps the gradients, which a deep copy would refuse."""
        cache = copy.copy(self._cache)
        cache.layers = list(map(copy.copy, cache.layers))
        cache.batch_repeat_interleave(count)
        return cache


def _per_token(inputs: Mapping[str, Any]) -> dict[str, Tensor]:
    """Return the inputs that have an entry for each token, such as masks and token types."""
    shape = inputs["input_ids"].shape
    return {name: one for name, one in inputs.items() if isinstance(one, Tensor) and one.shape[:2] == shape}


def _totals(logits: Tensor, answers: Sequence[Tokens]) -> Tensor:
    """Return each answer's log probability from its logits, (answers, most tokens, vocabulary)."""
    rows = [torch.tensor(answer, device=logits.device) for answer in answers]
    targets = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
    steps = logits.float().log_softmax(2).gather(2, targets.clamp(min=0)[..., None])[..., 0]
    return steps.masked_fill(targets < 0, 0).sum(1)


def _checkpointed(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function, in training by gradient checkpointing, so that one pass at a time takes memory."""
    if torch.is_grad_enabled():
        return checkpoint(function, *arguments, use_reentrant=False)
    return function(*arguments)
