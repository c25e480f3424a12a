"""The tokens that beam search may not choose, so that no caption is empty or repeats itself."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from transformers import NoRepeatNGramLogitsProcessor

# No n-gram of this many tokens may occur twice. Outside ASCII, a token may be a third of a letter.
NO_REPEAT_NGRAM, NO_REPEAT_NGRAM_NON_ASCII = 5, 20


class TokenConstraints:
    def __init__(self, tokenizer: Any, ends: list[int], *, any_first_token: bool) -> None:
        """Classify the vocabulary. Without `any_first_token`, a caption must start with a word."""
        pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        self._ends, self._any_first_token = ends, any_first_token
        added = set(tokenizer.added_tokens_decoder) - set(ends)
        # Gemma's line breaks are added tokens too.
        self._special_tokens = _ids(token for token in added if not pieces[token].isspace())
        self._wordless = _ids(n for n, piece in enumerate(pieces) if not any(map(_may_be_letter, piece)))
        self._non_ascii = _ids(n for n, piece in enumerate(pieces) if not piece.isascii())

    def __call__(self, tokens: Tensor, log_probabilities: Tensor) -> Tensor:
        """Mask the forbidden next tokens, (n, vocabulary), of hypotheses, (n, depth), in place."""
        special, wordless, non_ascii = (
            ids[ids < log_probabilities.shape[1]].to(tokens.device)  # a tokenizer may have more
            for ids in (self._special_tokens, self._wordless, self._non_ascii)
        )
        log_probabilities[:, special] = -math.inf
        if not tokens.shape[1] and not self._any_first_token:
            log_probabilities[:, wordless] = -math.inf
        is_empty = torch.isin(tokens, wordless).all(1)
        log_probabilities[is_empty.nonzero(), self._ends] = -math.inf
        is_non_ascii = torch.isin(tokens, non_ascii).any(1)
        for rows, size in ((~is_non_ascii, NO_REPEAT_NGRAM), (is_non_ascii, NO_REPEAT_NGRAM_NON_ASCII)):
            if rows.any():
                no_repeats: Any = NoRepeatNGramLogitsProcessor(size)
                log_probabilities[rows] = no_repeats(tokens[rows], log_probabilities[rows])
        return log_probabilities


def _ids(tokens: Iterable[int]) -> Tensor:
    return torch.tensor(list(tokens), dtype=torch.long)


def _may_be_letter(character: str) -> bool:
    return character.isalnum() or character == "\N{REPLACEMENT CHARACTER}"
