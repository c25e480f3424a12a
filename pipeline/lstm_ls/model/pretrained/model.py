"""A video-language model's language half, as a model of sentences."""

from collections.abc import Collection, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from lstm_ls.config.settings import EIGHT_BITS, Model
from lstm_ls.features.backbones.vlm import ask, open_model
from lstm_ls.features.description import Description
from lstm_ls.features.extraction import described_weights
from lstm_ls.model.folder import NO_FILES, WEIGHTS, Card, checked, read_card
from lstm_ls.model.interface import Candidate, CaptionModel
from lstm_ls.model.pretrained.bans import Bans
from lstm_ls.model.pretrained.beam import Hypothesis, beam_search
from lstm_ls.model.pretrained.prompts import Prompts
from lstm_ls.model.pretrained.text import as_sentence, endings, finish, holds_a_sentence
from lstm_ls.model.pretrained.tree import build_tree, groups
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.layers import round_all_but_logits, round_frozen_layers
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.digests import file_digest

if TYPE_CHECKING:
    from lstm_ls.model.pretrained.adapter import Adapter

CLIPS_AT_ONCE, HYPOTHESES_AT_ONCE = 32, 128
BEGINNINGS, BEGINNING = 6, 3  # how many a reviewer's candidates are drawn from, and the tokens of each
TOKENS_AT_ONCE = 1500  # in training, each takes 1 to 2 MB


class PretrainedModel(CaptionModel):
    """A video is (frames, tokens * width), as the model's own vision tower made it."""

    network: Any

    def __init__(self, settings: Model, sources: Sequence[Description | None], folder: Path | None) -> None:
        """`settings` are an experiment's `usable_model` or a card's, and so hold the prompt."""
        assert settings.prompt
        if len(sources) != 1 or not (base := sources[0]):
            raise UserError(f"The model in {folder} names no base model. Copy the folder again.")
        network, processor = open_model(base.backbone, described_weights(base, folder))
        self.network, self.tokenizer = network, processor.tokenizer
        self.is_short = settings.is_short
        self.question = ask(network, processor, settings.prompt, base.frames)["input_ids"][0]
        ends = network.generation_config.eos_token_id or self.tokenizer.eos_token_id
        self.ends: list[int] = ends if isinstance(ends, list) else [ends]
        network.set_encoder(nn.Identity(), modality="image")
        self.adapter: Adapter | None = None
        if settings.adapter_rank:
            from lstm_ls.model.pretrained import adapter  # peft takes seconds to load

            self.adapter = adapter.Adapter(network, settings)
            if base.precision != "float32":
                round_frozen_layers(network)

    @classmethod
    def new(cls, settings: Model, sources: Sequence[Description | None], parent: Path | None) -> Self:
        """Ready to be tuned, from the start or from a `parent` folder's adapter."""
        model = cls(settings, sources, None)
        if model.adapter and parent and (sha256 := read_card(parent).weights_sha256):
            model.adapter.read(checked(parent / WEIGHTS, sha256))
        return model

    @property
    def trained(self) -> nn.Module:
        return self.adapter.weights if self.adapter else self.network

    def log_prob(
        self, videos: Tensor, sentences: Sequence[str], clips: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor]:
        """Where the gradient of all rows would take much memory, each is computed again for it."""
        asked = list(zip(range(len(sentences)) if clips is None else clips.tolist(), sentences, strict=True))
        encoded = {sentence: self._encode(sentence) for sentence in set(sentences)}
        rows = list(groups(asked, encoded, TOKENS_AT_ONCE))
        size = sum(len(self.question) + sum(len(encoded[one]) for one in some) for _, some in rows)
        is_large = torch.is_grad_enabled() and size > TOKENS_AT_ONCE
        read = partial(checkpoint, self._log_prob, use_reentrant=False) if is_large else self._log_prob
        totals = torch.cat([read(videos[clip], [encoded[one] for one in some]) for clip, some in rows])
        places = {key: n for n, key in enumerate((clip, one) for clip, some in rows for one in some)}
        lengths = torch.tensor([len(encoded[one]) for one in sentences], device=self.device)
        return totals[[places[key] for key in asked]], lengths

    @torch.no_grad()
    def generate(
        self, videos: Tensor, n: int, max_words: int | None = None, length_penalty: float = 0.0
    ) -> list[list[Candidate]]:
        """The penalty orders what the search has found, and does not steer it."""
        limit = max_words or self.word_limit
        found, most_tokens = [], self._most_tokens(limit)

        def suffices(tokens: list[int]) -> bool:
            return n == 1 and self.is_short and holds_a_sentence(self._decode(tokens), limit)

        with progress_bar("generate", len(videos), "clip", leave=False) as progress:
            for batch in videos.split(max(1, min(CLIPS_AT_ONCE, HYPOTHESES_AT_ONCE // n))):
                prompts = Prompts.read(self.network, self._questions(batch))
                beams = beam_search(
                    self.network, prompts, n, most_tokens, self.ends, self._bans, suffices=suffices
                )
                for captions in self._captions(prompts, beams, limit):
                    candidates = (
                        Candidate(text, total / len(self._encode(text)) ** length_penalty)
                        for text, total in captions.items()
                    )
                    found.append(sorted(candidates, key=lambda candidate: -candidate.score)[:n])
                progress.update(len(batch))
        return found

    @torch.no_grad()
    def variety(self, videos: Tensor, max_words: int | None = None) -> list[list[Candidate]]:
        """Its likeliest beginnings, which name the subject, each finished greedily and ended at each word."""
        prompts = Prompts.read(self.network, self._questions(videos))
        limit = max_words or self.word_limit
        most_tokens = limit + 8 if self.is_short else self._most_tokens(limit)  # one plain sentence takes few
        beams = beam_search(self.network, prompts, BEGINNINGS, most_tokens, self.ends, self._bans, BEGINNING)
        found = self._captions(prompts, beams, limit, every_ending=True)
        return [[Candidate(*one) for one in captions.items()] for captions in found]

    def save(self, folder: Path) -> dict[str, Any]:
        saved = NO_FILES | {"word_limit": self.word_limit}
        if not self.adapter:
            return saved
        folder.mkdir(parents=True, exist_ok=True)
        self.adapter.write(folder / WEIGHTS)
        return saved | {"weights_sha256": file_digest(folder / WEIGHTS)}

    @classmethod
    def load(cls, folder: Path | None, card: Card, allow_import: Collection[str]) -> Self:
        model = cls(card.model, card.features, folder)
        if model.adapter and folder:
            model.adapter.read(checked(folder / card.weights_file, card.weights_sha256))
            model.adapter.merge()
        elif any(one and one.precision in EIGHT_BITS for one in card.features):
            round_all_but_logits(model.network)
        return model

    def for_people(self, sentence: str) -> str:
        return as_sentence(sentence) if self.adapter else sentence

    @cached_property
    def _bans(self) -> Bans:
        return Bans(self.tokenizer, self.ends, starts_freely=bool(self.adapter))

    def _most_tokens(self, words: int) -> int:
        """Tuning may teach it a script in which a word takes many tokens."""
        return (8 if self.adapter else 2) * words + 8

    def _encode(self, sentence: str) -> list[int]:
        text = f" {self.for_people(sentence)}"
        tokens = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True)
        return [*tokens["input_ids"], self.ends[0]]

    def _decode(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))

    def _questions(self, videos: Tensor) -> Tensor:
        """(n, length, width): the prompt's embeddings, with each video's tokens in their places."""
        tokens = self.question.to(self.device).expand(len(videos), -1)
        is_frame = tokens == self.network.config.image_token_id
        embedded: Tensor = self.network.get_input_embeddings()(tokens)
        return embedded.masked_scatter(is_frame[..., None], videos)

    def _log_prob(self, video: Tensor, sentences: list[list[int]]) -> Tensor:
        tree = build_tree(len(self.question), sentences)
        row = self.network.get_input_embeddings()(self.tensor(np.array(tree.tokens, np.int64)))
        logits = self.network(
            inputs_embeds=torch.cat([self._questions(video[None])[0], row])[None],
            attention_mask=tree.sees[None, None].to(self.device),
            position_ids=tree.positions[None].to(self.device),
            logits_to_keep=len(tree.tokens) + 1,
            use_cache=False,
        ).logits
        return tree.totals(logits[0])

    def _captions(
        self, prompts: Prompts, beams: list[list[Hypothesis]], max_words: int, *, every_ending: bool = False
    ) -> list[dict[str, float]]:
        """With their log probabilities. One that is not just what the search wrote is read again."""
        encoded = [self._finished(beam, max_words, every_ending) for beam in beams]
        known = [{tuple(tokens): total for tokens, total in beam} for beam in beams]
        new = {n: [one for one in some.values() if one not in known[n]] for n, some in enumerate(encoded)}
        for clip, totals in prompts.log_probs(self.network, new):
            known[clip] |= zip(new[clip], totals, strict=True)
        return [{text: known[n][tokens] for text, tokens in some.items()} for n, some in enumerate(encoded)]

    def _finished(
        self, beam: list[Hypothesis], max_words: int, every_ending: bool
    ) -> dict[str, tuple[int, ...]]:
        """The captions that it gives, with their tokens."""
        texts = [
            finish(self._decode(tokens), tokens[-1] in self.ends, max_words, one_sentence=self.is_short)
            for tokens, _ in beam
        ]
        if self.is_short or every_ending:
            texts = [ended for text in texts for ended in endings(text)]
        return {self.for_people(text): tuple(self._encode(text)) for text in texts}
