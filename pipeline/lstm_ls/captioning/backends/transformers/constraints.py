"""The tokens that a search may not take, so that no caption is empty or loops."""

import math
from typing import Any

import torch
from torch import Tensor
from transformers import NoRepeatNGramLogitsProcessor

# No run of so many tokens comes twice. Beyond ASCII, a token may be a third of a letter.
UNREPEATED, UNREPEATED_BEYOND_ASCII = 5, 20


class TokenConstraints:
    def __init__(self, tokenizer: Any, ends: list[int], *, starts_freely: bool) -> None:
        """Unless a caption `starts_freely`, its first token is part of a word."""
        pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        self._ends, self._starts_freely = ends, starts_freely
        self._signs = sorted(set(tokenizer.added_tokens_decoder) - set(ends))
        self._wordless = [token for token, piece in enumerate(pieces) if not any(map(_may_be_letter, piece))]
        self._beyond_ascii = [token for token, piece in enumerate(pieces) if not piece.isascii()]

    def __call__(self, tokens: Tensor, log_probabilities: Tensor) -> Tensor:
        """From hypotheses, (n, depth), and what may follow each, (n, vocabulary)."""
        log_probabilities[:, self._signs] = -math.inf
        if not tokens.shape[1] and not self._starts_freely:
            log_probabilities[:, self._wordless] = -math.inf
        is_empty = torch.isin(tokens, tokens.new_tensor(self._wordless)).all(1)
        log_probabilities[is_empty.nonzero(), self._ends] = -math.inf
        is_foreign = torch.isin(tokens, tokens.new_tensor(self._beyond_ascii)).any(1)
        for rows, run in ((~is_foreign, UNREPEATED), (is_foreign, UNREPEATED_BEYOND_ASCII)):
            if rows.any():
                unrepeated: Any = NoRepeatNGramLogitsProcessor(run)
                log_probabilities[rows] = unrepeated(tokens[rows], log_probabilities[rows])
        return log_probabilities


def _may_be_letter(character: str) -> bool:
    return character.isalnum() or character == "\N{REPLACEMENT CHARACTER}"
