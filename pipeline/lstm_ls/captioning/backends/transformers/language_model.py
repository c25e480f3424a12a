"""What both transformers backends share: a pretrained language model's tokens, and its adapter."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from lstm_ls.captioning.backends.interface import Candidate, Samples, TrainableBackend
from lstm_ls.captioning.backends.transformers.constraints import TokenConstraints
from lstm_ls.captioning.backends.transformers.postprocessing import (
    as_sentence,
    clean_answer,
    has_complete_sentence,
    is_dangling,
    truncations,
)
from lstm_ls.captioning.backends.transformers.sampling import Answer, Sampler
from lstm_ls.captioning.card import WEIGHTS, Card, read_card
from lstm_ls.captioning.folder import checked
from lstm_ls.features.clips import Clip
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import file_digest

if TYPE_CHECKING:
    from lstm_ls.captioning.backends.transformers.adapter import Adapter

SHORT_SAMPLE_WORDS = 12  # of an untuned model's short sentence; the later ones are nearly always truncated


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

    @torch.no_grad()
    def sample(self, clip: Clip, n: int, max_words: int | None = None) -> Samples:
        """Return each view's greedy answer and n samples. A short one also gives its truncations."""
        limit = max_words or (SHORT_SAMPLE_WORDS if self.is_short else self.card.word_limit)
        most_tokens = self._most_tokens(limit)

        def is_finished(tokens: list[int]) -> bool:
            is_ended = tokens[-1] in self.end_tokens or len(tokens) >= most_tokens
            return is_ended or self._is_enough(tokens, limit)

        stops = [*self.end_tokens, *self.tokenizer(".", add_special_tokens=False)["input_ids"][-1:]]
        sampler = Sampler(self._count_views(clip), n, self._constraints, stops, is_finished)
        self._run_sampler(clip, sampler, most_tokens)
        answers, log_probs = [], dict[str, float]()
        for answer in sampler.answers:
            if whole := self._cleaned(answer.tokens, answer.tokens[-1] in self.end_tokens, limit):
                answers.append(whole)
                for text, total in self._endings(answer, whole, limit):
                    log_probs[text] = max(total, log_probs.get(text, -math.inf))
        finished = {
            text: total for text, total in log_probs.items() if not (self.is_short and is_dangling(text))
        }
        return Samples(answers, finished or log_probs)

    def _count_views(self, clip: Clip) -> int:
        """Return how many prompts a clip gives, each with frames from other moments."""
        return 1

    @abstractmethod
    def _run_sampler(self, clip: Clip, sampler: Sampler, most_tokens: int) -> None:
        """Give the sampler the logits of its live answers, until it has none."""

    def _endings(self, answer: Answer, whole: str, max_words: int) -> Iterator[tuple[str, float]]:
        """Yield the captions that an answer gives, each with the log probability of stopping there."""
        allowed = set(truncations(whole)) if self.is_short else ()
        for count, total in enumerate(answer.stops if allowed else ()):
            if (text := self._cleaned(answer.tokens[:count], True, max_words)) in allowed:
                yield text, total
        # Where the word limit cut it, the model did not choose to stop.
        is_cut = answer.tokens[-1] not in self.end_tokens and len(whole.split()) >= max_words
        yield self.format_caption(whole), min(answer.total, answer.stops[-1]) if is_cut else answer.total

    def _cleaned(self, tokens: list[int], is_complete: bool, max_words: int) -> str:
        return clean_answer(self._decode(tokens), is_complete, max_words, one_sentence=self.is_short)

    def _inherit_adapter(self, parent: Path | None) -> None:
        """Start from the adapter in the folder `parent`, if it has one."""
        if not (self.adapter and parent and (card := read_card(parent)).weights_sha256):
            return
        file = checked(parent / WEIGHTS, card.weights_sha256)
        try:
            self.adapter.read(file)
        except UserError as error:
            rank, layers = card.model.adapter_rank, card.model.adapter_layers or "null"
            raise UserError(f"{error} To start from that model, set them to {rank} and {layers}.") from None

    @cached_property
    def _constraints(self) -> TokenConstraints:
        return TokenConstraints(self.tokenizer, self.end_tokens, any_first_token=bool(self.adapter))

    def _most_tokens(self, words: int) -> int:
        """Return the token limit for so many words. A tuned model may write a script with long words."""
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
        texts = [self._cleaned(tokens, tokens[-1] in self.end_tokens, max_words) for tokens in answers]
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
