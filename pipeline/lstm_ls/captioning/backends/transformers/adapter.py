"""A LoRA adapter on a language model's attention layers: the weights that tuning changes."""

from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file, save
from torch import nn

from lstm_ls.config.settings import Model
from lstm_ls.runtime.errors import UserError

PROJECTIONS = ["q_proj", "v_proj", "o_proj"]


class Adapter:
    def __init__(self, network: Any, settings: Model) -> None:
        """Freeze the network and insert the adapter, which has no effect until it is trained or read."""
        network.requires_grad_(False)
        language, rank = network.get_decoder(), settings.adapter_rank or 1
        layers = range(len(language.layers))[-(settings.adapter_layers or 0) :]
        targets = [f"layers.{layer}.self_attn.{name}" for layer in layers for name in PROJECTIONS]
        lora = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
        self._peft: Any = get_peft_model(language, lora)
        self.weights = nn.ParameterList(one for one in network.parameters() if one.requires_grad)

    def write(self, path: Path) -> None:
        path.write_bytes(save({name: tensor.cpu() for name, tensor in self._state().items()}))

    def read(self, path: Path) -> None:
        stored = load_file(path)
        theirs, ours = ({name: one.shape for name, one in side.items()} for side in (stored, self._state()))
        if theirs != ours:
            raise UserError(f"{path} does not fit the settings model.adapter_rank and model.adapter_layers.")
        set_peft_model_state_dict(self._peft, stored)

    def merge(self) -> None:
        """Merge the adapter into the network's weights. It then costs no time, and cannot be trained."""
        self._peft.merge_and_unload()

    def _state(self) -> dict[str, Any]:
        return dict(get_peft_model_state_dict(self._peft, save_embedding_layers=False))
