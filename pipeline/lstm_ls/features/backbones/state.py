"""Reading a weight file without running any code in it."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from lstm_ls.runtime.errors import UserError


def read_state(path: Path) -> dict[str, Tensor]:
    try:
        with path.open("rb") as file:
            is_safetensors = file.read(9)[8:] == b"{"
        state = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except (
        SafetensorError,
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        LookupError,
        ValueError,
    ) as error:
        raise UserError(
            f"{path} is not a whole safetensors or PyTorch file of plain tensors. Fetch it again. "
            "A file that holds other Python objects is refused, because loading it could run code."
        ) from error
    if isinstance(state, Mapping):
        state = state.get("state_dict", state)
    if not isinstance(state, Mapping):
        raise UserError(f"{path} does not hold named tensors.")
    return {
        str(key).removeprefix("module."): value for key, value in state.items() if isinstance(value, Tensor)
    }


def fill(network: nn.Module, state: Mapping[str, Tensor], name: str, path: Path) -> None:
    """Set every tensor of `network` from `state`, which may hold more: no layer keeps a random start."""
    wanted = network.state_dict()
    for key, tensor in wanted.items():
        if key.endswith("num_batches_tracked"):
            continue
        if key not in state:
            raise UserError(f"{path} does not hold the weights of {name}: it lacks '{key}'.")
        if state[key].shape != tensor.shape:
            raise UserError(
                f"{path} does not hold the weights of {name}: '{key}' has the shape "
                f"{tuple(state[key].shape)}, not {tuple(tensor.shape)}."
            )
    found = {key: state[key].to(tensor.dtype) for key, tensor in wanted.items() if key in state}
    network.load_state_dict(found, strict=False, assign=True)
