"""The backend that sends a clip's frames to a server, and makes captions of its answers."""

import base64
import io
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from lstm_ls.captioning.backends.interface import (
    Backend,
    Candidate,
    Candidates,
    ServerAccess,
    frames_of_settings,
)
from lstm_ls.captioning.backends.server.answers import Answer
from lstm_ls.captioning.backends.server.cached import CachedChat, Question
from lstm_ls.captioning.backends.transformers.postprocessing import (
    clean_answer,
    truncations,
    without_preamble,
)
from lstm_ls.captioning.card import Card
from lstm_ls.features.clips import Clip, FrameRequest, batched

JPEG_QUALITY = 90
# Enough for a reasoning model to think first. Other models end long before it.
MOST_TOKENS = 4096
SAMPLING_TEMPERATURE = 1.0


class ServerBackend(Backend):
    """Its scores are all 0, since not every server accepts a request for log probabilities."""

    _chat: CachedChat

    @classmethod
    def load(
        cls, card: Card, folder: Path | None, device: torch.device, allow_import: Collection[str]
    ) -> Self:
        return cls(card)

    @classmethod
    def frame_request(cls, card: Card) -> FrameRequest:
        return frames_of_settings(card.model)

    def connect(self, access: ServerAccess) -> None:
        assert self.card.model.server
        self._chat = CachedChat(self.card.model.server, access.requests, access.cache_dir)
        self.first_batch_size = access.requests.in_flight
        self.batch_size = max(Backend.batch_size, 2 * access.requests.in_flight)

    def generate(
        self, clips: Sequence[Clip], n: int, max_words: int | None = None, length_penalty: float = 0.0
    ) -> list[list[Candidate]]:
        """Return each clip's greedy caption, and then n - 1 samples: a server has no beam search.

        Each is a request of its own, since many servers ignore `n`.
        """
        questions = []
        for clip in clips:
            questions.append(Question(greedy := self._request(clip)))
            sampled = greedy | {"temperature": SAMPLING_TEMPERATURE}
            questions += [Question(sampled, number) for number in range(n - 1)]
        found: list[list[Candidate]] = []
        for first, *others in batched(
            (self._caption(one, max_words) for one in self._chat.answers(questions)), n
        ):
            found.append(Candidates(dict.fromkeys(chain(first, *others)), first.error, first.warning))
        return found

    def _request(self, clip: Clip) -> dict[str, Any]:
        """Return the body of a chat completion request: each frame after its time, and then the prompt."""
        frames, content = clip.frames[self.frame_request(self.card)], list[dict[str, Any]]()
        for time, (pixels,) in zip(frames.times, frames.pixels, strict=True):
            content.append({"type": "text", "text": f"Frame at {time:.1f} s:"})
            content.append({"type": "image_url", "image_url": {"url": _data_url(pixels)}})
        content.append({"type": "text", "text": self.card.model.prompt})
        return {
            "model": self.card.model.name,
            "messages": [{"role": "user", "content": content}],
            "temperature": 0,
            "max_tokens": MOST_TOKENS,
        }

    def _caption(self, answer: Answer, max_words: int | None) -> Candidates:
        if answer.refusal:
            return Candidates(error=f"the server refused it: {answer.refusal}")
        limit, text = max_words or self.card.word_limit, without_preamble(answer.text)
        caption = clean_answer(text, not answer.is_cut, limit, one_sentence=self.card.model.is_short)
        if not caption:
            cut = "the model reached its token limit while thinking, and gave no answer"
            return Candidates(error=cut if answer.is_cut else "the server's answer is empty")
        if len(caption.split()) == limit < len(text.split()):
            caption = truncations(caption)[-1]  # so that the word limit does not end it with "by a."
        warning = "the answer was cut off at the model's token limit" if answer.is_cut else None
        if len(text.split()) > limit and not self.card.model.is_short:
            warning = f"the answer was cut off at the limit of {limit} words (see generate.max_words)"
        return Candidates([Candidate(caption, 0.0)], warning=warning)


def _data_url(pixels: np.ndarray) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
