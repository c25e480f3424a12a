"""What both transformers backends share: a pretrained language model's tokens, and its adapter."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import nn

from lstm_ls.captioning.backends.interface import Candidate, TrainableBackend
from lstm_ls.captioning.backends.transformers.constraints import TokenConstraints
from lstm_ls.captioning.backends.transformers.postprocessing import (
    as_sentence,
    clean_answer,
    has_complete_sentence,
    truncations,
)
from lstm_ls.captioning.card import WEIGHTS, Card, read_card
from lstm_ls.captioning.folder import checked
from lstm_ls.storage.digests import file_digest

if TYPE_CHECKING:
    from lstm_ls.captioning.backends.transformers.adapter import Adapter

PREFIXES, PREFIX_TOKENS = 6, 3  # how many a reviewer's candidates are drawn from, and the tokens of each


class LanguageModelBackend(TrainableBackend):
    """Converts between captions and tokens, and keeps the adapter. A subclass generates and scores."""

    network: Any

    def __init__(
        self,
        card: Card,
        network: Any,
        tokenizer: Any,
        end_tokens: list[int],
        answer_prefix: str,
        projections: Collection[str] = (),
    ) -> None:
        """Give the network an untrained adapter, if the card has one, on all or only some `projections`.

        An answer is `answer_prefix`, which is a space or nothing, the caption, and the first end token.
        """
        super().__init__(card)
        self.network, self.tokenizer = network, tokenizer
        self.end_tokens, self.answer_prefix = end_tokens, answer_prefix
        self.is_short = card.model.is_short
        self.adapter: Adapter | None = None
        if card.model.adapter_rank:
            from lstm_ls.captioning.backends.transformers import adapter  # peft takes seconds to load

            self.adapter = adapter.Adapter(network, card.model, projections)

    def save(self, folder: Path) -> Card:
        assert self.adapter
        self.adapter.write(folder / WEIGHTS)
        return self.card.model_copy(update={"weights_sha256": file_digest(folder / WEIGHTS)})

    @property
    def trained_part(self) -> nn.Module:
        return self.adapter.weights if self.adapter else self.network

    def format_caption(self, sentence: str) -> str:
        return as_sentence(sentence) if self.adapter else sentence

    def _inherit_adapter(self, parent: Path | None) -> None:
        """Start from the adapter in the folder `parent`, if it has one."""
        if self.adapter and parent and (sha256 := read_card(parent).weights_sha256):
            self.adapter.read(checked(parent / WEIGHTS, sha256))

    @cached_property
    def _constraints(self) -> TokenConstraints:
        return TokenConstraints(self.tokenizer, self.end_tokens, any_first_token=bool(self.adapter))

    def _most_tokens(self, words: int, *, is_diverse: bool = False) -> int:
        """Return the token limit for so many words. A tuned model may write a script with long words."""
        if is_diverse and self.is_short:  # one plain sentence takes few
            return words + 8
        return (8 if self.adapter else 2) * words + 8

    def _encode(self, sentence: str) -> list[int]:
        text = self.answer_prefix + self.format_caption(sentence)
        tokens = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True)
        return [*tokens["input_ids"], self.end_tokens[0]]

    def _decode(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))

    def _is_enough(self, tokens: list[int], max_words: int) -> bool:
        """Return whether postprocessing would discard whatever follows these tokens."""
        return self.is_short and has_complete_sentence(self._decode(tokens), max_words)

    def _finished(
        self, answers: Iterable[list[int]], max_words: int, *, truncate: bool
    ) -> dict[str, tuple[int, ...]]:
        """Return the captions that generated answers give after postprocessing, with their tokens."""
        texts = [
            clean_answer(
                self._decode(tokens), tokens[-1] in self.end_tokens, max_words, one_sentence=self.is_short
            )
            for tokens in answers
        ]
        if truncate:
            texts = [ended for text in texts for ended in truncations(text)]
        return {self.format_caption(text): tuple(self._encode(text)) for text in texts}

    def _best(self, log_probs: Mapping[str, float], n: int, length_penalty: float) -> list[Candidate]:
        """Return the n best captions by log probability / length ** length_penalty."""
        candidates = (
            Candidate(text, total / len(self._encode(text)) ** length_penalty)
            for text, total in log_probs.items()
        )
        return sorted(candidates, key=lambda candidate: -candidate.score)[:n]
