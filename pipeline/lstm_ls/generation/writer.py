"""From pooled features to captions for people. The workflow and `Captioner` both write through this."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from lstm_ls.config.settings import Generate
from lstm_ls.errors import UserError
from lstm_ls.generation.beam import beam_search
from lstm_ls.models.decoder import Decoder
from lstm_ls.models.folder import Card, read_card
from lstm_ls.models.stored import read_network
from lstm_ls.text.tokens import join


class Candidate(NamedTuple):
    caption: str
    score: float


@dataclass(frozen=True)
class Writer:
    card: Card
    network: Decoder
    settings: Generate

    @classmethod
    def load(cls, folder: Path, device: torch.device, settings: Generate | None = None) -> "Writer":
        card = read_card(folder)
        if (settings := settings or card.generate) is None:
            raise UserError(f"{folder} is a working file of a run. Use the model folder under results/.")
        return cls(card, read_network(folder, card).to(device), settings)

    def __call__(self, videos: np.ndarray) -> list[list[Candidate]]:
        """(n, features) -> each video's captions, best first."""
        found = beam_search(self.network, torch.from_numpy(videos).to(self.network.device), self.settings)
        return [[Candidate(self._text(words), score) for words, score in hypotheses] for hypotheses in found]

    def _text(self, numbers: list[int]) -> str:
        plain = [self.card.words[number] for number in numbers]
        words = [self.card.casing.get(word, word) for word in plain]
        if self.card.capitalise and words[0] == plain[0]:
            words[0] = words[0].capitalize()
        return join(words)
