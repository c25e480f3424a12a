"""A clip and a prompt as a model's inputs, through the model's own processor and chat template."""

from contextlib import suppress
from typing import Any

import numpy as np
from jinja2 import TemplateError
from PIL import Image
from transformers.video_utils import VideoMetadata

from lstm_ls.features.backbones.pretrained import require_plain_prompt
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.requests import Frames

SAMPLE_ANSWER = "Zebras graze"  # shows what a template writes around an answer
TICKS = 1000  # a second. A processor takes times as frame numbers, so those count milliseconds


class Chat:
    """One prompt, which is asked about each clip."""

    def __init__(self, processor: Any, prompt: str, stop_tokens: int | list[int] | None) -> None:
        """Study the chat template. `stop_tokens` are those of the model's generation config."""
        require_plain_prompt(processor, prompt)
        self.processor, self.prompt, tokenizer = processor, prompt, processor.tokenizer
        question = self._question([{"type": "image"}])
        answer = {"role": "assistant", "content": [{"type": "text", "text": SAMPLE_ANSWER}]}
        try:
            asked = self._render([question])
            before, _, after = self._render([question, answer], is_open=False).partition(SAMPLE_ANSWER)
        except (TemplateError, TypeError) as error:
            raise UserError(f"The model's chat template fails on a picture and a text: {error}") from error
        self.answer_prefix = " " if before.endswith(" ") and not asked[-1].isspace() else ""

        # A generation config may lack the token with which the template ends a turn, or list it second.
        closing = tokenizer(after.strip(), add_special_tokens=False)["input_ids"][:1]
        ends = [token for token in closing if token in tokenizer.added_tokens_decoder]
        ends += [*(stop_tokens if isinstance(stop_tokens, list) else [stop_tokens]), tokenizer.eos_token_id]
        self.end_tokens: list[int] = [token for token in dict.fromkeys(ends) if token is not None]
        self.takes_video = self._takes_video()

    def inputs(self, frames: Frames) -> Any:
        """Return the processor's tensors: for a video if the model takes one, or else for timed pictures."""
        pixels, times = frames.pixels[:, 0], frames.times
        parts: list[dict[str, str]] = []
        if self.takes_video and len(pixels) > 1:
            parts.append({"type": "video"})
            media = {
                "videos": [pixels.copy()],
                "video_metadata": [_metadata(frames)],
                "do_sample_frames": False,
            }
        else:
            for time in times:
                parts += [{"type": "text", "text": f"Frame at {time:.1f} s:"}, {"type": "image"}]
            media = {"images": [list(map(Image.fromarray, pixels))]}
        text, start = self._render([self._question(parts)]), self.processor.tokenizer.bos_token
        has_start = bool(start) and text.startswith(start)
        return self.processor(text=[text], **media, add_special_tokens=not has_start, return_tensors="pt")

    def _question(self, media: list[dict[str, str]]) -> dict[str, Any]:
        return {"role": "user", "content": [*media, {"type": "text", "text": self.prompt}]}

    def _render(self, messages: list[dict[str, Any]], *, is_open: bool = True) -> str:
        """Return a conversation's text, with thinking turned off, or closed if the template starts it."""
        text = str(
            self.processor.apply_chat_template(messages, add_generation_prompt=is_open, enable_thinking=False)
        )
        return f"{text.rstrip()}\n\n</think>\n\n" if text.rstrip().endswith("<think>") else text

    def _takes_video(self) -> bool:
        """Return whether both the processor and the template know videos."""
        token = getattr(self.processor, "video_token", None)
        with suppress(TemplateError):
            has_processor = getattr(self.processor, "video_processor", None) is not None
            return bool(
                has_processor and token and token in self._render([self._question([{"type": "video"}])])
            )
        return False


def _metadata(frames: Frames) -> VideoMetadata:
    """Describe the frames so that a processor finds their own times, and their mean rate."""
    ticks = np.round(np.array(frames.times) * TICKS).astype(int).tolist()
    total = max(1, round((ticks[-1] - ticks[0]) * len(ticks) / (len(ticks) - 1)))
    height, width = frames.pixels.shape[2:4]
    duration = max(total, ticks[-1]) / TICKS
    return VideoMetadata(total, TICKS, width, height, duration, frames_indices=ticks)
