"""Where torch computes."""

import torch

from lstm_ls.runtime.errors import UserError


def choose_device(setting: str) -> torch.device:
    if setting not in ("auto", "cpu", "cuda"):
        raise UserError(f"The device must be auto, cpu or cuda, not {setting!r}.")
    if setting != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if setting == "cuda":
        raise UserError("The device is set to cuda, but torch finds no GPU. Set it to auto or cpu.")
    return torch.device("cpu")
