"""Any image-text-to-text model of the transformers library, as a backend that reads frames."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from lstm_ls.captioning.backends.interface import (
    Candidate,
    Candidates,
    Samples,
    TrainingData,
    frames_of_settings,
)
from lstm_ls.captioning.backends.transformers.base_model import open_base_model, pin_files
from lstm_ls.captioning.backends.transformers.chat import Chat
from lstm_ls.captioning.backends.transformers.language_model import LanguageModelBackend
from lstm_ls.captioning.backends.transformers.postprocessing import without_preamble
from lstm_ls.captioning.backends.transformers.prompts import CACHED_ARCHITECTURES, CachedPrompt, PlainPrompt
from lstm_ls.captioning.backends.transformers.sampling import Sampler
from lstm_ls.captioning.card import Card
from lstm_ls.captioning.folder import checked
from lstm_ls.config.settings import Model
from lstm_ls.features.clips import Clip, FrameRequest
from lstm_ls.runtime.errors import UserError


class RefusedFrames(UserError):
    """A clip whose frames the processor does not take, such as a very narrow one."""

    @property
    def clause(self) -> str:
        return f"the model does not take its frames ({self.__cause__})"


class GeneralBackend(LanguageModelBackend):
    """Reads one clip at a time, through the model's own processor, chat template and `generate`."""

    batch_size = 8

    def __init__(self, card: Card, device: torch.device) -> None:
        if not card.model.prompt:
            raise UserError("This model's model.json has no prompt. Copy the model folder again.")
        network, processor = open_base_model(card.model, card.pinned, device)
        self.chat = chat = Chat(processor, card.model.prompt, network.generation_config.eos_token_id)
        # The published one may sample, or penalise repeats.
        network.generation_config = GenerationConfig(
            eos_token_id=chat.end_tokens, pad_token_id=chat.end_tokens[0], use_cache=True
        )
        self.caches_prompts = network.config.model_type in CACHED_ARCHITECTURES
        network.requires_grad_(False)
        super().__init__(card, network, processor.tokenizer, chat.end_tokens, chat.answer_prefix)

    @classmethod
    def pin(cls, model: Model, device: torch.device | None) -> dict[str, str]:
        return pin_files(model, device)

    @classmethod
    def frame_request(cls, card: Card) -> FrameRequest:
        return frames_of_settings(card.model)

    @classmethod
    def create(
        cls,
        card: Card,
        data: TrainingData,
        parent: Path | None,
        device: torch.device,
        allow_import: Collection[str],
    ) -> Self:
        backend = cls(card, device)
        backend._inherit_adapter(parent)
        return backend

    @classmethod
    def load(
        cls, card: Card, folder: Path | None, device: torch.device, allow_import: Collection[str]
    ) -> Self:
        backend = cls(card, device)
        if backend.adapter and folder:
            backend.adapter.read(checked(folder / card.weights_file, card.weights_sha256))
            if backend.network.dtype == torch.float32:  # 16 bits would round a small change away
                backend.adapter.merge()
        backend.network.to(device).eval()
        return backend

    def log_prob(
        self, clips: Sequence[Clip], sentences: Sequence[str], owners: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor]:
        pairs = list(
            zip(range(len(sentences)) if owners is None else owners.tolist(), sentences, strict=True)
        )
        encoded = {sentence: self._encode(sentence) for sentence in set(sentences)}
        by_clip: dict[int, list[str]] = {}
        for clip, sentence in dict.fromkeys(pairs):
            by_clip.setdefault(clip, []).append(sentence)
        totals: dict[tuple[int, str], Tensor] = {}
        for clip, own in by_clip.items():
            own.sort(key=lambda sentence: len(encoded[sentence]))  # for less padding
            found = self._prompt(clips[clip]).log_probs([encoded[sentence] for sentence in own])
            totals |= {(clip, sentence): total for sentence, total in zip(own, found, strict=True)}
        lengths = torch.tensor([len(encoded[sentence]) for sentence in sentences], device=self.device)
        return torch.stack([totals[pair] for pair in pairs]), lengths

    def generate(
        self, clips: Sequence[Clip], n: int, max_words: int | None = None, length_penalty: float = 0.0
    ) -> list[list[Candidate]]:
        """Run a beam search. The length penalty orders what it has found, and does not steer it."""
        return [self._candidates(clip, n, max_words, length_penalty) for clip in clips]

    def sample(self, clip: Clip, n: int, max_words: int | None = None) -> Samples:
        try:
            return super().sample(clip, n, max_words)
        except RefusedFrames as error:
            return Samples([], {}, error.clause)

    def _run_sampler(self, clip: Clip, sampler: Sampler, most_tokens: int) -> None:
        def choose(_: Tensor, logits: Tensor) -> Tensor:
            """Leave each answer only the sampler's token. One that it has finished gets an end token."""
            sampler.step(logits[sampler.live])
            tokens = [self.end_tokens[0]] * len(logits)
            for row in sampler.live:
                tokens[row] = sampler.answers[row].tokens[-1]
            chosen = torch.tensor(tokens, device=logits.device)[:, None]
            return torch.full_like(logits, -math.inf).scatter(1, chosen, 0)

        def is_finished(tokens: Tensor, *_: object, **__: object) -> Tensor:
            return tokens.new_full((len(tokens),), not sampler.live, dtype=torch.bool)

        self._prompt(clip).generate(
            len(sampler.answers),
            do_sample=True,
            max_new_tokens=most_tokens,
            logits_processor=LogitsProcessorList([choose]),
            stopping_criteria=StoppingCriteriaList([is_finished]),
        )

    @torch.no_grad()
    def _candidates(self, clip: Clip, n: int, max_words: int | None, penalty: float) -> Candidates:
        """Generate n answers, postprocess them, and score the captions as `log_prob` does.

        Their truncations compete only where the prompt is cached, since each would cost a whole pass.
        """
        try:
            prompt, limit = self._prompt(clip), max_words or self.card.word_limit
        except RefusedFrames as error:
            return Candidates(error=error.clause)
        truncate = self.caches_prompts and self.is_short
        captions = self._finished(self._answers(prompt, n, limit), limit, truncate=truncate)
        if not (texts := sorted(filter(None, captions), key=lambda text: len(captions[text]))):
            return Candidates()
        totals = dict(zip(texts, prompt.log_probs([captions[text] for text in texts]).tolist(), strict=True))
        return Candidates(self._best(totals, n, penalty))

    def _answers(self, prompt: CachedPrompt | PlainPrompt, n: int, max_words: int) -> list[list[int]]:
        """Return the tokens of up to n answers, each with its end token unless the search stopped first."""
        start = prompt.tokens.shape[1]

        def constrain(tokens: Tensor, scores: Tensor) -> Tensor:
            return self._constraints(tokens[:, start:], scores)

        def is_enough(tokens: Tensor, *_: object, **__: object) -> Tensor:
            found = [self._is_enough(row, max_words) for row in tokens[:, start:].tolist()]
            return torch.tensor(found, device=tokens.device)

        beam_search = {"num_beams": n, "length_penalty": 0.0}
        output = prompt.generate(
            n,
            max_new_tokens=self._most_tokens(max_words),
            logits_processor=LogitsProcessorList([constrain]),
            stopping_criteria=StoppingCriteriaList([is_enough] if n == 1 else []),
            return_dict_in_generate=True,
            **(beam_search if n > 1 else {}),
        )
        rows: list[list[int]] = output.sequences[:, start:].tolist()
        if n == 1:
            return rows
        lengths = (output.beam_indices >= 0).sum(1).tolist()  # without the padding
        return [row[:length] for row, length in zip(rows, lengths, strict=True) if length]

    def _decode(self, tokens: list[int]) -> str:
        text = super()._decode(tokens)
        return text if self.adapter else without_preamble(text)

    def _prompt(self, clip: Clip) -> CachedPrompt | PlainPrompt:
        try:
            inputs = self.chat.inputs(clip.frames[self.frame_request(self.card)])
        except ValueError as error:
            raise RefusedFrames(f"{self.card.model.name} does not take a clip's frames: {error}") from error
        for name, value in inputs.items():
            if isinstance(value, Tensor):  # times keep their precision
                is_pixels = value.is_floating_point() and value.ndim > 1
                inputs[name] = value.to(self.device, self.network.dtype if is_pixels else None)
        return (CachedPrompt if self.caches_prompts else PlainPrompt)(self.network, inputs)
