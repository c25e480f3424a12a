"""Sentences as unit vectors in the space of a backbone's image features."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lstm_ls.features.description import Description
from lstm_ls.features.store import Entry, append, read_keys
from lstm_ls.features.text_tokens import TOKENIZER_FILES, read_tokenizer
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.digests import digest

TEXTS_AT_ONCE = 16


class TextTower:
    """It loads when it is first needed. With a `cache_dir`, no text is embedded twice on a type of device."""

    def __init__(
        self,
        description: Description,
        device: torch.device,
        model: Path | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self.description, self.device, self.model = description, device, model
        suffix = "" if device.type == "cpu" else f"-{device.type}"
        name = f"{description.label}-{description.sha256[:12]}{suffix}"
        self.store = cache_dir and cache_dir / "texts" / name

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, features)"""
        keys = [digest(text, 32) for text in texts]
        wanted = dict(zip(keys, texts, strict=True))
        found = {entry.key: entry.rows for entry in read_keys(self.store, wanted)} if self.store else {}
        new = self._embed({key: text for key, text in wanted.items() if key not in found}, found)
        if self.store:
            append(self.store, new)
        else:
            list(new)
        return np.concatenate([found[key] for key in keys])

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        """The network and its tokenizer."""
        from transformers import SiglipTextModel

        from lstm_ls.features.backbones.pretrained import load_network
        from lstm_ls.features.extraction import described_weights

        weights = described_weights(self.description, self.model, TOKENIZER_FILES)
        network = load_network(SiglipTextModel, f"{self.description.backbone}'s text tower", weights)
        tokenizer = read_tokenizer(weights.parent, network.config.max_position_embeddings)
        return network.eval().to(self.device), tokenizer

    def _embed(self, texts: dict[str, str], found: dict[str, np.ndarray]) -> Iterator[Entry]:
        """Adds each to `found` too."""
        keys = list(texts)
        with progress_bar("embed", len(keys), "text") as bar:
            for first in range(0, len(keys), TEXTS_AT_ONCE):
                some = keys[first : first + TEXTS_AT_ONCE]
                network, tokenizer = self.loaded
                tokens = torch.tensor([tokenizer.encode(texts[key]).ids for key in some], device=self.device)
                with torch.inference_mode():
                    vectors = (
                        torch.nn.functional.normalize(network(input_ids=tokens).pooler_output).cpu().numpy()
                    )
                for key, vector in zip(some, vectors, strict=True):
                    found[key] = vector[None]
                    yield Entry(key, found[key])
                bar.update(len(some))
