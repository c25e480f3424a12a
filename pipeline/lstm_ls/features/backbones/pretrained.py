"""Loading a model in the transformers layout, without running any code that comes with it."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor, nn

from lstm_ls.features.preprocessing import read_preprocessing
from lstm_ls.features.spec import Preprocessing
from lstm_ls.runtime.errors import UserError

NAMES_OTHER_FILES = ("quantization_config", "configuration_files", "transformers_weights")


class PooledOutput(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> Tensor:
        pooled: Tensor = self.model(pixel_values=pixels).pooler_output
        return pooled


def load_pretrained(architecture: Any, name: str, weights: Path) -> tuple[nn.Module, Preprocessing]:
    network = load_network(architecture, name, weights)
    return PooledOutput(network), read_preprocessing(name, weights.parent)


def load_network(architecture: Any, name: str, weights: Path, dtype: torch.dtype = torch.float32) -> Any:
    # It would list every tensor of the encoder that is not loaded. What is missing is checked below.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        refuse_code(weights.parent)
        network, report = architecture.from_pretrained(
            weights.parent,
            use_safetensors=True,
            dtype=dtype,
            output_loading_info=True,
            trust_remote_code=False,
        )
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise UserError(f"{weights.parent} does not hold the weights of {name}: {error}") from error
    if report["missing_keys"]:
        raise UserError(
            f"{weights} does not hold the weights of {name}: it lacks '{min(report['missing_keys'])}'."
        )
    return network


def load_processor(name: str, folder: Path) -> Any:
    try:
        _refuse_other_models(folder)
        return transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, KeyError, ImportError) as error:
        raise UserError(f"{folder} does not hold the processor of {name}: {error}") from error


def _refuse_other_models(folder: Path) -> None:
    """Refuse a processor that names an audio tokenizer, which transformers would load unchecked."""
    for file in folder.glob("*_config.json"):
        if file.name == "audio_tokenizer_config.json" or "audio_tokenizer" in json.loads(file.read_bytes()):
            raise UserError(f"{file} names another model, with which loading it could run code. Remove that.")


def require_plain_prompt(processor: Any, prompt: str) -> None:
    if special := [token for token in processor.tokenizer.all_special_tokens if token in prompt]:
        raise UserError(f"The prompt holds {special[0]}, which the model keeps for itself. Leave that out.")


def refuse_code(folder: Path) -> None:
    """Refuse a folder that names kernels, quantisers or adapters.

    It may have come with someone's model, and transformers imports those even without `trust_remote_code`.
    """

    def refuse(what: str) -> None:
        advice = "Use the model's unquantised version." if "quantization" in what else "Remove that."
        raise UserError(
            f"{folder} has {what}, with which loading it could run code or read other weights. {advice}"
        )

    def check(settings: dict[str, Any]) -> dict[str, Any]:
        for key, value in settings.items():
            is_kernel = "implementation" in key and value not in (True, "eager", "sdpa")
            if value and (is_kernel or key in NAMES_OTHER_FILES):
                refuse(f"`{key}` in config.json")
        return settings

    json.loads((folder / "config.json").read_bytes(), object_hook=check)
    if (folder / "adapter_config.json").exists():
        refuse("an adapter_config.json")
