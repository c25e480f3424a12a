"""A video-language model's vision encoder: a frame becomes the tokens that its language model reads."""

from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor, nn
from transformers import AutoModelForImageTextToText

from lstm_ls.features.backbones.pretrained import (
    PILLOW_FILTERS,
    load_network,
    load_processor,
    require_plain_prompt,
)
from lstm_ls.features.spec import Preprocessing
from lstm_ls.runtime.errors import UserError

# Architectures whose language model reads vision tokens like words, with their options for one tile a frame.
# For each, a test shows that stored tokens and the prefix tree equal the library's plain forward pass.
ARCHITECTURES: dict[str, dict[str, Any]] = {"smolvlm": {"do_image_splitting": False}, "llava": {}}


class FrameTokens(nn.Module):
    """The vision encoder and its projector: (n, 3, height, width) -> (n, tokens * width)."""

    def __init__(self, model: Any, has_tiles: bool) -> None:
        super().__init__()
        model.set_decoder(nn.Identity())
        self.model, self.has_tiles = model.base_model, has_tiles

    def forward(self, pixels: Tensor) -> Tensor:
        frames = self.model.get_image_features(pixels[:, None] if self.has_tiles else pixels).pooler_output
        return nn.utils.rnn.pad_sequence(list(frames), batch_first=True).flatten(1)


def load(name: str, weights: Path) -> tuple[nn.Module, Preprocessing]:
    model, processor = open_model(name, weights)
    pixels, images = prompt_inputs(model, processor, "", 1)["pixel_values"], processor.image_processor
    crop = tuple(pixels.shape[-2:])
    return FrameTokens(model, has_tiles=pixels.ndim == 5), Preprocessing.model_validate(
        {
            "length": 1,
            "resize": (getattr(images, "do_center_crop", False) and images.size.get("shortest_edge")) or crop,
            "crop": crop,
            "interpolation": PILLOW_FILTERS[images.resample],
            "channel_order": "rgb",
            "mean": [255 * value for value in images.image_mean],
            "std": [255 * value for value in images.image_std],
        }
    )


def open_model(name: str, weights: Path) -> tuple[Any, Any]:
    """Return the whole model and its processor."""
    model = load_network(AutoModelForImageTextToText, name, weights)
    if (kind := model.config.model_type) not in ARCHITECTURES:
        raise UserError(
            f"'{name}' is a {kind} model, and a backbone can be only these: {', '.join(ARCHITECTURES)}. "
            "To caption with it or tune it, set model.name in the experiment `pretrained` or `tuned`."
        )
    return model, load_processor(name, weights.parent)


def prompt_inputs(model: Any, processor: Any, prompt: str, frames: int) -> Any:
    """Return the processor's output for a prompt about so many blank frames, as pictures with no times."""
    require_plain_prompt(processor, prompt)
    content = [*[{"type": "image"}] * frames, {"type": "text", "text": prompt}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    blank = [Image.new("RGB", (64, 64))] * frames
    return processor(text=text, images=blank, return_tensors="pt", **ARCHITECTURES[model.config.model_type])
