"""A video-language model's language model, as a backend. Its vision encoder is a backbone."""

from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from lstm_ls.captioning.backends.interface import Candidate, TrainingData
from lstm_ls.captioning.backends.transformers.beam import Hypothesis, beam_search
from lstm_ls.captioning.backends.transformers.chat import Chat
from lstm_ls.captioning.backends.transformers.language_model import LanguageModelBackend
from lstm_ls.captioning.backends.transformers.prefix_tree import build_tree, group_by_clip
from lstm_ls.captioning.backends.transformers.prompt_cache import PromptCache
from lstm_ls.captioning.backends.transformers.sampling import Sampler, sample_as_tree
from lstm_ls.captioning.card import Card, read_card
from lstm_ls.captioning.folder import checked
from lstm_ls.features.backbones.vlm import open_model, prompt_inputs
from lstm_ls.features.clips import Clip, FrameRequest, batched
from lstm_ls.features.pinning import pinned_weights
from lstm_ls.features.spec import backbones_among
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.layers import round_all_but_logits, round_frozen_layers
from lstm_ls.video.requests import Fit, Frames, Sampling

HYPOTHESES_AT_ONCE = 128
TOKENS_AT_ONCE = 1500  # in training, each takes 1 to 2 MB
PROJECTIONS = ("q_proj", "v_proj", "o_proj")  # those that its saved adapters hold
THUMBNAIL_SIZE = 32  # pixels, of frames that are decoded only for their times


class StoredTokensBackend(LanguageModelBackend):
    """Generates from a clip's vision tokens, (views * frames, tokens * width): its stored features."""

    def __init__(self, card: Card, folder: Path | None) -> None:
        """Load the base model, of which `folder` may hold a copy, and give it an untrained adapter."""
        settings, backbones = card.model, backbones_among(card.features)
        if len(backbones) != 1 or not settings.prompt:
            raise UserError(f"The model in {folder} names no base model or no prompt. Copy the folder again.")
        self.base = base = backbones[0]
        network, processor = open_model(base.backbone, pinned_weights(base, folder))
        inputs = prompt_inputs(network, processor, settings.prompt, base.frames)
        self.prompt_tokens: Tensor = inputs["input_ids"][0]
        ends = network.generation_config.eos_token_id or processor.tokenizer.eos_token_id
        self.chat = Chat(processor, settings.prompt, ends) if self.frame_request(card) else None
        network.set_encoder(nn.Identity(), modality="image")
        super().__init__(
            card, network, processor.tokenizer, ends if isinstance(ends, list) else [ends], " ", PROJECTIONS
        )
        if self.adapter and base.precision != "float32":
            round_frozen_layers(network)

    @classmethod
    def frame_request(cls, card: Card) -> FrameRequest | None:
        """Ask for thumbnails of several frames: a prompt about a video has their times, and features none."""
        frames = max((one.frames for one in backbones_among(card.features)), default=1)
        is_timed = frames > 1 and not card.untimed_frames
        return FrameRequest(Sampling(frames, 1), Fit(THUMBNAIL_SIZE)) if is_timed else None

    @classmethod
    def create(
        cls,
        card: Card,
        data: TrainingData,
        parent: Path | None,
        device: torch.device,
        allow_import: Collection[str],
    ) -> Self:
        if parent:  # its adapter goes on with the prompt that it knows
            card = card.model_copy(update={"untimed_frames": read_card(parent).untimed_frames})
        backend = cls(card, parent)
        backend._inherit_adapter(parent)
        return backend

    @classmethod
    def load(
        cls, card: Card, folder: Path | None, device: torch.device, allow_import: Collection[str]
    ) -> Self:
        backend = cls(card, folder)
        if backend.adapter and folder:
            backend.adapter.read(checked(folder / card.weights_file, card.weights_sha256))
            backend.adapter.merge()
        elif backend.base.precision == "int8":
            round_all_but_logits(backend.network)
        backend.network.to(device).eval()
        return backend

    def log_prob(
        self, clips: Sequence[Clip], sentences: Sequence[str], owners: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor]:
        """Score each clip's sentences as one prefix tree. A large batch uses gradient checkpointing."""
        videos, prompts = self._vision_tokens(clips), list(map(self._prompt, clips))
        pairs = list(
            zip(range(len(sentences)) if owners is None else owners.tolist(), sentences, strict=True)
        )
        encoded = {sentence: self._encode(sentence) for sentence in set(sentences)}
        rows = list(group_by_clip(pairs, encoded, TOKENS_AT_ONCE))
        size = sum(len(prompts[clip]) + sum(len(encoded[one]) for one in some) for clip, some in rows)
        is_large = torch.is_grad_enabled() and size > TOKENS_AT_ONCE
        score = partial(checkpoint, self._log_prob, use_reentrant=False) if is_large else self._log_prob
        totals = torch.cat(
            [score(videos[clip], prompts[clip], [encoded[one] for one in some]) for clip, some in rows]
        )
        row_of = {key: n for n, key in enumerate((clip, one) for clip, some in rows for one in some)}
        lengths = torch.tensor([len(encoded[one]) for one in sentences], device=self.device)
        return totals[[row_of[key] for key in pairs]], lengths

    @torch.no_grad()
    def generate(
        self, clips: Sequence[Clip], n: int, max_words: int | None = None, length_penalty: float = 0.0
    ) -> list[list[Candidate]]:
        """Run a beam search. The length penalty orders what it has found, and does not steer it."""
        limit = max_words or self.card.word_limit
        found, most_tokens = [], self._most_tokens(limit)

        def can_stop(tokens: list[int]) -> bool:
            return n == 1 and self._is_enough(tokens, limit)

        tokens = list(map(self._prompt, clips))  # a batch needs prompts of one length
        size = max(1, HYPOTHESES_AT_ONCE // n) if len(set(map(len, tokens))) == 1 else 1
        for videos, batch in zip(self._vision_tokens(clips).split(size), batched(tokens, size), strict=True):
            prompts = PromptCache.read(self.network, self._prompt_embeddings(videos, torch.stack(batch)))
            beams = beam_search(
                self.network, prompts, n, most_tokens, self.end_tokens, self._constraints, can_stop=can_stop
            )
            found += [self._best(some, n, length_penalty) for some in self._captions(prompts, beams, limit)]
        return found

    def _count_views(self, clip: Clip) -> int:
        return len(self._views(clip))

    def _run_sampler(self, clip: Clip, sampler: Sampler, most_tokens: int) -> None:
        embedded = self._prompt_embeddings(self.tensor(self._views(clip)), self._prompt(clip))
        sample_as_tree(self.network, PromptCache.read(self.network, embedded), sampler)

    def _views(self, clip: Clip) -> np.ndarray:
        """Return the vision tokens of each view, (views, frames, tokens * width), the middle one first."""
        rows = clip.features_of(self.base)
        return rows.reshape(-1, self.base.frames, rows.shape[1])

    def _vision_tokens(self, clips: Sequence[Clip]) -> Tensor:
        """Return each clip's middle view or, in training, a random one."""
        is_training = torch.is_grad_enabled() and self.trained_part.training
        views = map(self._views, clips)
        chosen = [one[int(torch.randint(len(one), ())) if is_training else 0] for one in views]
        return self.tensor(np.stack(chosen))

    def _prompt(self, clip: Clip) -> Tensor:
        """Return the tokens of a clip's prompt: the processor's own form for a video, if it has one.

        All the clip's views get the times of the middle one.
        """
        request = self.frame_request(self.card)
        if request and self.chat and self.chat.takes_video:
            return _video_prompt(self.chat, clip.frames[request].times)
        return self.prompt_tokens

    def _prompt_embeddings(self, videos: Tensor, prompts: Tensor) -> Tensor:
        """Embed one prompt, or one for each video, with the vision tokens filled in: (n, length, width)."""
        tokens = prompts.to(self.device).expand(len(videos), -1)
        is_frame = tokens == self.network.config.image_token_id
        embedded: Tensor = self.network.get_input_embeddings()(tokens)
        return embedded.masked_scatter(is_frame[..., None], videos)

    def _log_prob(self, video: Tensor, prompt: Tensor, sentences: list[list[int]]) -> Tensor:
        tree = build_tree(len(prompt), sentences)
        row = self.network.get_input_embeddings()(self.tensor(np.array(tree.tokens, np.int64)))
        logits = self.network(
            inputs_embeds=torch.cat([self._prompt_embeddings(video[None], prompt)[0], row])[None],
            attention_mask=tree.attention_mask[None, None].to(self.device),
            position_ids=tree.positions[None].to(self.device),
            logits_to_keep=len(tree.tokens) + 1,
            use_cache=False,
        ).logits
        return tree.totals(logits[0])

    def _captions(
        self, prompts: PromptCache, beams: list[list[Hypothesis]], max_words: int
    ) -> list[dict[str, float]]:
        """Return each clip's captions with their log probabilities, rescoring any that were edited."""
        encoded = [
            self._finished((one.tokens for one in beam), max_words, truncate=self.is_short) for beam in beams
        ]
        known = [{tuple(tokens): total for tokens, total in beam} for beam in beams]
        new = {n: [one for one in some.values() if one not in known[n]] for n, some in enumerate(encoded)}
        for clip, totals in prompts.log_probs(self.network, new):
            known[clip] |= zip(new[clip], totals, strict=True)
        return [{text: known[n][tokens] for text, tokens in some.items()} for n, some in enumerate(encoded)]


@lru_cache(4096)  # the processor resizes even blank frames, which would slow down each step of training
def _video_prompt(chat: Chat, times: tuple[float, ...]) -> Tensor:
    """Return the tokens of the prompt about a video whose frames have these times."""
    blank = np.zeros((len(times), 1, THUMBNAIL_SIZE, THUMBNAIL_SIZE, 3), np.uint8)
    tokens: Tensor = chat.inputs(Frames(blank, times=times))["input_ids"][0]
    return tokens
