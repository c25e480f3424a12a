"""A video-language model's language half, as a model of sentences."""

from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import GenerationConfig, LogitsProcessorList, NoRepeatNGramLogitsProcessor

from lstm_ls.features.backbones.vlm import ask, open_model
from lstm_ls.features.extraction import described_weights
from lstm_ls.model.folder import NO_FILES, Card
from lstm_ls.model.interface import Candidate, CaptionModel
from lstm_ls.model.pretrained.text import SHORT, endings, finish
from lstm_ls.model.pretrained.tree import build_tree
from lstm_ls.runtime.errors import UserError
from lstm_ls.runtime.progress import progress_bar

ROWS_AT_ONCE = 16  # of beams
UNREPEATED_TOKENS = 5  # no run of so many comes twice, so nothing loops


class PretrainedModel(CaptionModel):
    """A video is (frames, tokens * width), as the model's own vision tower made it."""

    network: Any

    def __init__(self, network: Any, processor: Any, frames: int, prompt: str | None) -> None:
        """With no `prompt`, it writes one short sentence."""
        self.network, self.tokenizer, self.is_short = network, processor.tokenizer, prompt is None
        self.question = ask(network, processor, prompt or SHORT, frames)["input_ids"][0]
        ends = network.generation_config.eos_token_id or self.tokenizer.eos_token_id
        self.ends: list[int] = ends if isinstance(ends, list) else [ends]
        network.generation_config = GenerationConfig(eos_token_id=self.ends, pad_token_id=self.ends[0])
        network.set_encoder(nn.Identity(), modality="image")

    def log_prob(
        self, videos: Tensor, sentences: Sequence[str], clips: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor]:
        rows = np.arange(len(sentences)) if clips is None else clips
        encoded = list(map(self._encode, sentences))
        found: dict[int, Tensor] = {}
        for row in np.unique(rows):
            own = np.flatnonzero(rows == row)
            found |= zip(own, self._log_prob(videos[row], [encoded[one] for one in own]), strict=True)
        lengths = torch.tensor(list(map(len, encoded)), device=self.device)
        return torch.stack([found[one] for one in range(len(sentences))]), lengths

    @torch.no_grad()
    def generate(
        self, videos: Tensor, n: int, max_words: int = 40, length_penalty: float = 0.0
    ) -> list[list[Candidate]]:
        found = []
        with progress_bar("generate", len(videos), "clip") as progress:
            for batch in videos.split(max(1, ROWS_AT_ONCE // n)):
                for video, texts in zip(batch, self._write(batch, n, max_words, length_penalty), strict=True):
                    if self.is_short:
                        texts = list(dict.fromkeys(ended for text in texts for ended in endings(text)))
                    totals, lengths = self.log_prob(video[None], texts, np.zeros(len(texts), int))
                    candidates = map(Candidate, texts, (totals / lengths**length_penalty).tolist())
                    found.append(sorted(candidates, key=lambda candidate: -candidate.score)[:n])
                progress.update(len(batch))
        return found

    def save(self, folder: Path) -> dict[str, Any]:
        return NO_FILES

    @classmethod
    def load(cls, folder: Path | None, card: Card, allow_import: Collection[str]) -> Self:
        if len(card.features) != 1 or not (base := card.features[0]):
            raise UserError(f"The model in {folder} names no base model. Copy the folder again.")
        return cls(
            *open_model(base.backbone, described_weights(base, folder)), base.frames, card.model.prompt
        )

    def _encode(self, sentence: str) -> list[int]:
        tokens = self.tokenizer(f" {sentence}", add_special_tokens=False, split_special_tokens=True)
        return [*tokens["input_ids"], self.ends[0]]

    def _questions(self, videos: Tensor) -> Tensor:
        """(n, length, width): the prompt's embeddings, with each video's tokens in their places."""
        tokens = self.question.to(self.device).expand(len(videos), -1)
        is_frame = tokens == self.network.config.image_token_id
        embedded: Tensor = self.network.get_input_embeddings()(tokens)
        return embedded.masked_scatter(is_frame[..., None], videos)

    def _log_prob(self, video: Tensor, sentences: list[list[int]]) -> list[Tensor]:
        tree, first = build_tree(len(self.question), sentences), len(self.question) - 1
        words = self.network.get_input_embeddings()(
            torch.tensor(tree.tokens, dtype=torch.long).to(self.device)
        )
        table = (
            self.network(
                inputs_embeds=torch.cat([self._questions(video[None])[0], words])[None],
                attention_mask=tree.sees[None, None].to(self.device),
                position_ids=tree.positions[None].to(self.device),
                logits_to_keep=len(words) + 1,
                use_cache=False,
            )
            .logits[0]
            .log_softmax(1)
        )
        return [
            table[[place - first for place in path], sentence].sum()
            for path, sentence in zip(tree.paths, sentences, strict=True)
        ]

    def _write(self, videos: Tensor, n: int, max_words: int, length_penalty: float) -> list[list[str]]:
        questions = self._questions(videos)
        written = self.network.generate(
            inputs_embeds=questions,
            attention_mask=torch.ones(questions.shape[:2], dtype=torch.long, device=self.device),
            num_beams=n,
            num_return_sequences=n,
            min_new_tokens=1,
            max_new_tokens=2 * max_words + 8,
            logits_processor=LogitsProcessorList([NoRepeatNGramLogitsProcessor(UNREPEATED_TOKENS)]),
            suppress_tokens=sorted(set(self.tokenizer.added_tokens_decoder) - set(self.ends)) or None,
            begin_suppress_tokens=self._wordless,
            **({"length_penalty": length_penalty} if n > 1 else {}),
        ).tolist()
        texts = [
            finish(
                self.tokenizer.decode(tokens, skip_special_tokens=True),
                tokens[-1] in self.ends,
                max_words,
                one_sentence=self.is_short,
            )
            for tokens in written
        ]
        return [list(dict.fromkeys(texts[first : first + n])) for first in range(0, len(texts), n)]

    @cached_property
    def _wordless(self) -> list[int]:
        """The tokens with which no caption starts, so that none is empty."""
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        return [token for token, piece in enumerate(pieces) if not any(map(str.isalnum, piece))]
