"""A video-language model's vision encoder: a frame becomes the tokens that its language model reads."""

from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor, nn
from transformers import AutoModelForImageTextToText

from lstm_ls.config.settings import VLM
from lstm_ls.features.backbones.pretrained import load_network, load_processor, require_plain_prompt
from lstm_ls.features.preprocessing import ARCHITECTURES, read_preprocessing
from lstm_ls.features.spec import Preprocessing


class FrameTokens(nn.Module):
    """The vision encoder and its projector: (n, 3, height, width) -> (n, tokens * width)."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        model.set_decoder(nn.Identity())
        self.model, self.has_tiles = model.base_model, model.config.model_type == "smolvlm"

    def forward(self, pixels: Tensor) -> Tensor:
        frames = self.model.get_image_features(pixels[:, None] if self.has_tiles else pixels).pooler_output
        return nn.utils.rnn.pad_sequence(list(frames), batch_first=True).flatten(1)


def load(name: str, weights: Path) -> tuple[nn.Module, Preprocessing]:
    preprocessing = read_preprocessing(name, weights.parent, VLM)
    return FrameTokens(load_network(AutoModelForImageTextToText, name, weights)), preprocessing


def open_model(name: str, weights: Path) -> tuple[Any, Any]:
    """Return the whole model and its processor."""
    return load_network(AutoModelForImageTextToText, name, weights), load_processor(name, weights.parent)


def prompt_inputs(model: Any, processor: Any, prompt: str, frames: int) -> Any:
    """Return the processor's output for a prompt about so many blank frames, as pictures with no times."""
    require_plain_prompt(processor, prompt)
    content = [*[{"type": "image"}] * frames, {"type": "text", "text": prompt}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    blank = [Image.new("RGB", (64, 64))] * frames
    return processor(text=text, images=blank, return_tensors="pt", **ARCHITECTURES[model.config.model_type])
