"""The dtype in which a device runs a transformers model, and whether the weights then fit its memory."""

import copy
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch
from transformers import AutoModelForImageTextToText

from lstm_ls.runtime.arithmetic import has_bfloat16
from lstm_ls.runtime.errors import UserError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def choose_dtype(config: Any, device: torch.device, *, is_tuned: bool) -> torch.dtype:
    """Return the checkpoint's dtype where the device is quick in it, and otherwise float32.

    An adapter's gradients would underflow in float16, so a tuned model takes bfloat16 in its place.
    """
    saved = config.dtype or config.get_text_config().dtype
    if saved not in (torch.float16, torch.bfloat16):
        return torch.float32
    if device.type == "cpu":
        return torch.bfloat16 if saved == torch.bfloat16 and has_bfloat16() else torch.float32
    if saved == torch.float16 and not is_tuned:
        return torch.float16
    return torch.bfloat16 if device.type == "mps" or torch.cuda.is_bf16_supported() else torch.float32


def require_memory(name: str, config: Any, dtype: torch.dtype, device: torch.device) -> None:
    """Refuse a model whose weights alone are larger than the device's memory."""
    with torch.device("meta"):
        empty = AutoModelForImageTextToText.from_config(copy.deepcopy(config), trust_remote_code=False)
    parameters = sum(parameter.numel() for parameter in empty.parameters())
    if (needed := parameters * dtype.itemsize) > (total := total_memory(device)):
        owner = "this machine" if device.type == "cpu" else "the GPU"
        raise UserError(
            f"{name} does not fit in memory: its {parameters / 1e9:.1f} billion parameters take "
            f"{needed / 1e9:.1f} GB in {str(dtype).removeprefix('torch.')}, and {owner} has "
            f"{total / 1e9:.1f} GB. Choose a smaller model, or a server that runs this one quantised."
        )


def total_memory(device: torch.device) -> int:
    """Return the bytes of a device's memory, or of a container's share of the machine's."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    total = int(psutil.virtual_memory().total)  # which Apple's GPU shares
    with suppress(OSError, ValueError):
        return min(total, int(CONTAINER_LIMIT.read_text()))
    return total
