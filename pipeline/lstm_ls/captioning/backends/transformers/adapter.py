"""A LoRA adapter on a language model's attention layers: the weights that tuning changes."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file, save
from torch import nn

from lstm_ls.config.settings import Model
from lstm_ls.runtime.errors import UserError

ATTENTION = re.compile(r"(?P<block>.*?\.\d+)\..*(attn|attention)")  # as in layers.3.self_attn.q_proj


class Adapter:
    """Its weights are float32, whatever the network's are."""

    def __init__(self, network: Any, settings: Model, projections: Collection[str] = ()) -> None:
        """Freeze the network and insert the adapter, which has no effect until it is trained or read.

        It adapts the attention's linear layers that are named in `projections`, or else all but the keys'.
        """
        network.requires_grad_(False)
        language, rank = network.get_decoder(), settings.adapter_rank or 1
        targets = [
            path
            for block in _attention_layers(network)[-(settings.adapter_layers or 0) :]
            for path in block
            if (path.rpartition(".")[2] in projections if projections else not path.endswith(".k_proj"))
        ]
        if not targets:
            raise UserError("This model cannot be tuned: no attention layer was found in its language model.")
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


def _attention_layers(network: Any) -> list[list[str]]:
    """Return, for each block of the language model that has attention, the paths of its linear layers."""
    language, vision = network.get_decoder(), network.get_encoder(modality="image")
    others = set() if vision is network else set(vision.modules())
    blocks: dict[str, list[str]] = {}
    for path, layer in language.named_modules():
        found = ATTENTION.match(path)
        if found and isinstance(layer, nn.Linear) and layer not in others:
            blocks.setdefault(found["block"], []).append(path)
    return list(blocks.values())
