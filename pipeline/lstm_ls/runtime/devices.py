"""Where torch computes. As a program, it prints why that cannot be a GPU, or nothing."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from lstm_ls.runtime import gpus
from lstm_ls.runtime.errors import UserError

logger = logging.getLogger(__name__)


def choose_device(setting: str) -> torch.device:
    if setting not in ("auto", "cpu", "cuda"):
        raise UserError(f"The device must be auto, cpu or cuda, not {setting!r}.")
    if setting == "cpu":
        return torch.device("cpu")
    if not (fault := gpu_fault()):
        return torch.device("cuda")
    if setting == "cuda":
        raise UserError(f"The device is set to cuda, but {fault} Or set the device to auto or cpu.")
    if gpus.is_offered():
        logger.warning("Warning: the CPU is used, because %s", fault)
    return torch.device("cpu")


@cache
def gpu_fault() -> str | None:
    """Return why torch cannot use a GPU, with the remedy, or None if it can.

    Torch calls a GPU available even if it has no kernels for it, so one is run.
    """
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            if torch.cuda.is_available():
                torch.ones(1, device="cuda").add(1).item()
                return None
            cause = str(said[0].message) if said else "it finds none"
        except RuntimeError as error:
            cause = str(error)
    if os.environ.get(gpus.VISIBLE) in ("", "-1"):
        return f"{gpus.VISIBLE} hides every GPU. Unset it."
    if not gpus.has_card():
        return "torch finds no GPU, and the system shows no NVIDIA GPU. Run this on a machine that has one."
    cause = cause.strip().partition("\n")[0].rstrip(".") if torch.version.cuda else "it is built for a CPU"
    found = gpus.described_gpus()
    names = " and ".join(dict.fromkeys(map(str, found))) or "the NVIDIA GPU"
    return f"torch {torch.__version__} cannot use {names}: {cause}. {_remedy(found)}"


@contextmanager
def without_tf32() -> Iterator[None]:
    """Keep cuDNN's convolutions and LSTMs in float32. From Ampere on, it would round that to TF32."""
    cudnn: Any = torch.backends.cudnn
    before = cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision
    cudnn.conv.fp32_precision = cudnn.rnn.fp32_precision = "ieee"
    try:
        yield
    finally:
        cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = before


def _remedy(found: list[gpus.Gpu]) -> str:
    newest = gpus.BUILDS[gpus.DEFAULT_BUILD]
    if not found:
        return f"Install NVIDIA's driver, {newest.least_driver} or newer, until `nvidia-smi` lists the GPU."
    if not (build := gpus.build_for(found)):
        return "No build of torch suits that GPU with that driver: see docs/install.md."
    if build == f"cu{torch.version.cuda}".replace(".", ""):
        return f"Check {gpus.VISIBLE}, and that no other program has the GPU to itself."
    return (
        "Install the build of torch that suits this GPU. In your clone of lstm-ls, run: "
        f"python envs/install.py --torch {build}"
    )


if __name__ == "__main__":
    print(gpu_fault() or "", end="")
