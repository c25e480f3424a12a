"""The transformers model that `model.name` names: finding its files, pinning them, and opening it."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from transformers import AutoConfig, AutoModelForImageTextToText
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from lstm_ls.captioning.backends.transformers.memory import choose_dtype, require_memory
from lstm_ls.config.settings import VLM, Model
from lstm_ls.features.backbones.pretrained import load_network, load_processor, refuse_code
from lstm_ls.features.sources import COMPANIONS
from lstm_ls.features.weights import (
    DOWNLOAD_ERRORS,
    folder_digest,
    hub_commit,
    local_weights,
    short_cause,
    weight_files,
    whole_model,
)
from lstm_ls.runtime.errors import UserError

logger = logging.getLogger(__name__)

USE_A_SERVER = (
    "Choose another model, or run this model in an OpenAI-compatible server and give the server's URL."
)


def pin_files(model: Model, device: torch.device | None) -> dict[str, str]:
    """Return a hub model's commit or a local folder's digest, and the size of the weights.

    A model that cannot run on the device is refused before its weights are downloaded.
    """
    folder = model.local_folder
    if folder:
        _checked_config(model, folder, device)
        weights = local_weights(folder, COMPANIONS[VLM])
        _chat_processor(model, folder)
    else:
        weights = _from_hub(model, model.revision, device)
    size = str(sum(file.stat().st_size for file in weight_files(weights)))
    return {"bytes": size} | (
        {"sha256": folder_digest(weights)} if folder else {"revision": hub_commit(weights)}
    )


def open_base_model(model: Model, pinned: Mapping[str, str], device: torch.device) -> tuple[Any, Any]:
    """Return the pinned network, still on the CPU but in the dtype for `device`, and its processor."""
    if "revision" in pinned:
        weights = _from_hub(model, pinned["revision"], device)
    elif not model.local_folder:
        raise UserError(f"The base model is missing: there is no folder {model.name}. Put it back there.")
    elif folder_digest(weights := local_weights(model.local_folder, COMPANIONS[VLM])) != pinned.get("sha256"):
        raise UserError(
            f"The files in {model.name} have changed since this model was made from them. "
            "Restore the earlier files, or run the experiment again."
        )
    config = _checked_config(model, weights.parent, device)
    processor = _chat_processor(model, weights.parent)
    if device.type == "mps":
        logger.warning("Apple's GPU is used, which is untested. If it fails, set the device to cpu.")
    dtype = choose_dtype(config, device, is_tuned=model.is_trained)
    return load_network(AutoModelForImageTextToText, str(model.name), weights, dtype), processor


def _from_hub(model: Model, revision: str | None, device: torch.device | None) -> Path:
    def check(folder: Path) -> None:
        _checked_config(model, folder, device)
        _chat_processor(model, folder)

    name = str(model.name)
    try:
        return whole_model(name, revision, COMPANIONS[VLM], check)
    except GatedRepoError as error:
        raise UserError(
            f"{name} is gated. Accept its terms at https://huggingface.co/{name}, and then log in with "
            "`hf auth login`, or set HF_TOKEN."
        ) from error
    except (RepositoryNotFoundError, HFValidationError) as error:
        raise UserError(
            f"{name} is neither a folder here nor a model on the Hugging Face hub. Check its spelling. "
            "If it is private, log in with `hf auth login`, or set HF_TOKEN."
        ) from error
    except RevisionNotFoundError as error:
        raise UserError(f"{name} has no revision {revision} on the Hugging Face hub.") from error
    except RemoteEntryNotFoundError as error:
        raise UserError(f"{name} is not in the transformers library's format. {USE_A_SERVER}") from error
    except DOWNLOAD_ERRORS as error:
        raise UserError(
            f"{name} could not be downloaded: {short_cause(error)}\n"
            "The first use needs a connection. Without one, name a folder that holds a copy of the model."
        ) from error


def _checked_config(model: Model, folder: Path, device: torch.device | None) -> Any:
    """Return the config of an image-text-to-text model that needs no remote code, and fits the device."""
    transformers.logging.set_verbosity_error()
    try:
        refuse_code(folder)
        settings = json.loads((folder / "config.json").read_bytes())
        if (kind := settings.get("model_type")) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            raise UserError(f"{model.name} {_why_unusable(kind, 'auto_map' in settings)}")
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, AttributeError) as error:
        raise UserError(f"{folder} does not hold a transformers model: {error}") from error
    if config.is_encoder_decoder:
        raise UserError(f"{model.name} is an encoder-decoder model, and only chat models can be used.")
    if device:
        require_memory(
            str(model.name), config, choose_dtype(config, device, is_tuned=model.is_trained), device
        )
    return config


def _why_unusable(kind: str | None, has_code: bool) -> str:
    if kind in transformers.CONFIG_MAPPING:
        return f"is a {kind} model, which cannot write about pictures. Choose an image-text-to-text model."
    if has_code:
        return (
            "needs remote code, which lstm-ls never runs. "
            "Choose its version for the transformers library, whose name often ends in -hf, "
            "or run it in an OpenAI-compatible server and give the server's URL."
        )
    return (
        f"is of the type {kind}, "
        f"which transformers {transformers.__version__} does not support. {USE_A_SERVER}"
    )


def _chat_processor(model: Model, folder: Path) -> Any:
    processor = load_processor(str(model.name), folder)
    if not (hasattr(processor, "image_processor") and hasattr(processor, "tokenizer")):
        raise UserError(f"{folder} does not hold a processor for pictures. Save the model's processor there.")
    if not processor.chat_template:
        raise UserError(f"{model.name} has no chat template. Choose its instruction-tuned version.")
    return processor
