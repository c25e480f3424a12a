"""What a model in the transformers layout expects of its frames, as its files say. It needs no torch."""

import json
from pathlib import Path
from typing import Any

from lstm_ls.config.settings import VLM
from lstm_ls.features.spec import Preprocessing
from lstm_ls.features.weights import preprocessor_settings
from lstm_ls.runtime.errors import UserError

PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}
# Architectures whose language model reads vision tokens like words, with their options for one tile a frame.
# For each, a test shows that stored tokens and the prefix tree equal the library's plain forward pass.
ARCHITECTURES: dict[str, dict[str, Any]] = {"smolvlm": {"do_image_splitting": False}, "llava": {}}


def read_preprocessing(name: str, folder: Path, family: str | None = None) -> Preprocessing:
    """Return the preprocessing of the backbone `name`, and refuse a `vlm` of another architecture."""
    try:
        if family == VLM:
            _require_architecture(name, json.loads((folder / "config.json").read_bytes())["model_type"])
        return _preprocessing(preprocessor_settings(folder, "image_processor"))
    except (OSError, ValueError) as error:
        raise UserError(f"{folder} does not hold the weights of {name}: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"The settings of {name} in {folder} are incomplete or in an old form ({error}). Load its "
            "processor with transformers, and write them again with `save_pretrained`."
        ) from error


def _require_architecture(name: str, kind: str) -> None:
    if kind not in ARCHITECTURES:
        raise UserError(
            f"'{name}' is a {kind} model, and a backbone can be only these: {', '.join(ARCHITECTURES)}. "
            "To caption with it or tune it, set model.name in the experiment `pretrained` or `tuned`."
        )


def _preprocessing(settings: dict[str, Any]) -> Preprocessing:
    size = settings["size"]
    if tile := settings.get("max_image_size"):  # SmolVLM stretches a frame over one square tile
        size = dict.fromkeys(("height", "width"), tile["longest_edge"])
    crop = settings["crop_size"] if settings.get("do_center_crop") else size
    return Preprocessing.model_validate(
        {
            "length": 1,
            "resize": size.get("shortest_edge") or (size["height"], size["width"]),
            "crop": (crop["height"], crop["width"]),
            "interpolation": PILLOW_FILTERS[settings["resample"]],
            "channel_order": "rgb",
            "mean": [255 * value for value in settings["image_mean"]],
            "std": [255 * value for value in settings["image_std"]],
        }
    )
