"""SigLIP's text encoder in NumPy, for search queries.

Importing torch and transformers takes longer than a query does. Its vectors equal those of `TextEncoder`
up to rounding.
"""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from lstm_ls.features.sources import COMPANIONS
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.features.text_tokens import TOKENIZER_FILES, read_tokenizer
from lstm_ls.features.weights import MissingWeights, find_weights, weights_digest

# A config.json leaves out what has its default.
DEFAULTS = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu_pytorch_tanh",
}
POSITIONS = "text_model.embeddings.position_embedding.weight"


class QueryEncoder:
    def __init__(self, file: Path, weights: Any, config: dict[str, Any]) -> None:
        self._weights, self._config = weights, config
        self._positions = weights.get_tensor(POSITIONS)
        self._tokenizer = read_tokenizer(file.parent, len(self._positions))

    @classmethod
    def open(cls, spec: BackboneSpec) -> "QueryEncoder | None":
        """Return the encoder, or None unless the weights are pinned, float32 and of the usual layers.

        `TextEncoder` reads the others, or says what is wrong with them.
        """
        with suppress(OSError, ValueError, KeyError, TypeError, SafetensorError, MissingWeights):
            file = find_weights(spec, (*COMPANIONS[spec.family], *TOKENIZER_FILES))
            config = DEFAULTS | json.loads(file.with_name("config.json").read_bytes())["text_config"]
            if config["hidden_act"] == DEFAULTS["hidden_act"] and weights_digest(file) == spec.sha256:
                weights = safe_open(file, "numpy")
                if weights.get_slice(POSITIONS).get_dtype() == "F32":
                    return cls(file, weights, config)
        return None

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return the texts' unit vectors, (texts, features)."""
        return np.stack([self._vector(text) for text in texts])

    def _vector(self, text: str) -> np.ndarray:
        table = self._weights.get_slice("text_model.embeddings.token_embedding.weight")
        states = np.concatenate([table[n : n + 1] for n in self._tokenizer.encode(text).ids])
        states += self._positions  # (tokens, width)
        for layer in (f"encoder.layers.{number}" for number in range(self._config["num_hidden_layers"])):
            states += self._attention(f"{layer}.self_attn", self._norm(f"{layer}.layer_norm1", states))
            inner = self._linear(f"{layer}.mlp.fc1", self._norm(f"{layer}.layer_norm2", states))
            inner *= 0.5 + 0.5 * np.tanh(math.sqrt(2 / math.pi) * inner * (1 + 0.044715 * inner**2))
            states += self._linear(f"{layer}.mlp.fc2", inner)
        vector = self._linear("head", self._norm("final_layer_norm", states[-1]))
        return vector / np.linalg.norm(vector)

    def _attention(self, name: str, states: np.ndarray) -> np.ndarray:
        shape = len(states), self._config["num_attention_heads"], -1
        queries, keys, values = (  # (heads, tokens, width / heads)
            self._linear(f"{name}.{part}_proj", states).reshape(shape).swapaxes(0, 1) for part in "qkv"
        )
        scores = queries @ keys.mT / math.sqrt(keys.shape[-1])
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = shares / shares.sum(-1, keepdims=True) @ values
        return self._linear(f"{name}.out_proj", mixed.swapaxes(0, 1).reshape(states.shape))

    def _linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        weight, bias = self._parameters(name)
        return inputs @ weight.T + bias

    def _norm(self, name: str, inputs: np.ndarray) -> np.ndarray:
        weight, bias = self._parameters(name)
        deviation = np.sqrt(inputs.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        return (inputs - inputs.mean(-1, keepdims=True)) / deviation * weight + bias

    def _parameters(self, name: str) -> list[np.ndarray]:
        return [self._weights.get_tensor(f"text_model.{name}.{part}") for part in ("weight", "bias")]
