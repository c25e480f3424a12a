"""Sentences as unit vectors in the space of a backbone's image features."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lstm_ls.features.clips import batched
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.features.text_tokens import TOKENIZER_FILES, read_tokenizer
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.cache import Cache

TEXTS_AT_ONCE = 16


class TextEncoder:
    """A backbone's text encoder, loaded when first used. With a `cache_dir`, no text is embedded twice."""

    def __init__(
        self,
        spec: BackboneSpec,
        device: torch.device,
        model_folder: Path | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self.spec, self.device, self.model_folder = spec, device, model_folder
        self._cache = cache_dir and Cache(cache_dir, "texts", spec.sha256, device.type)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return the texts' unit vectors, (texts, features)."""
        if self._cache:
            found = self._cache.get_or_compute(texts, self._embed)
        else:
            found = dict(zip(distinct := list(dict.fromkeys(texts)), self._embed(distinct), strict=True))
        return np.stack([np.frombuffer(b64decode(found[text]), np.float32) for text in texts])

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        """The network and its tokenizer."""
        from transformers import SiglipTextModel

        from lstm_ls.features.backbones.pretrained import load_network
        from lstm_ls.features.pinning import pinned_weights

        weights = pinned_weights(self.spec, self.model_folder, TOKENIZER_FILES)
        network = load_network(SiglipTextModel, f"{self.spec.backbone}'s text encoder", weights)
        tokenizer = read_tokenizer(weights.parent, network.config.max_position_embeddings)
        return network.eval().to(self.device), tokenizer

    def _embed(self, texts: list[str]) -> Iterator[str]:
        """Yield each text's vector in base64, which a cache can hold."""
        network, tokenizer = self.loaded
        with progress_bar("embed", len(texts), "text") as bar:
            for batch in batched(texts, TEXTS_AT_ONCE):
                tokens = torch.tensor([tokenizer.encode(text).ids for text in batch], device=self.device)
                with torch.inference_mode():
                    vectors = torch.nn.functional.normalize(network(input_ids=tokens).pooler_output)
                yield from (b64encode(vector.tobytes()).decode() for vector in vectors.cpu().numpy())
                bar.update(len(batch))
