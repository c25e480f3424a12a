"""From pooled features to captions for people. The workflow and `Captioner` both write through this."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax

from lstm_ls.config.settings import Generate
from lstm_ls.data.tokens import join
from lstm_ls.features.text_tower import TextTower
from lstm_ls.model.folder import RANKER, Card, read_card
from lstm_ls.model.lstm.beam import beam_search
from lstm_ls.model.lstm.decoder import Decoder
from lstm_ls.model.lstm.vocabulary import Vocabulary
from lstm_ls.model.ranker.evidence import Proposer, with_text
from lstm_ls.model.ranker.ranker import Ranker, ranked, read_ranker
from lstm_ls.model.ranker.similarity import means
from lstm_ls.model.stored import checked, read_network
from lstm_ls.runtime.errors import UserError

VIDEOS_AT_ONCE = 1024  # limits the memory that candidates take


class Candidate(NamedTuple):
    caption: str
    score: float


@dataclass(frozen=True)
class Writer:
    card: Card
    network: Decoder
    settings: Generate
    ranker: Ranker | None
    tower: TextTower | None

    @classmethod
    def load(
        cls,
        folder: Path,
        device: torch.device,
        settings: Generate | None = None,
        ranker_file: Path | None = None,
        cache_dir: Path | None = None,
    ) -> "Writer":
        """A published folder has its own settings and ranker; a run gives those for a working one."""
        card = read_card(folder)
        if (settings := settings or card.generate) is None:
            raise UserError(f"{folder} is a working file of a run. Use the model folder under results/.")
        if card.ranker_sha256:
            ranker_file = checked(folder / RANKER, card.ranker_sha256)
        ranker = read_ranker(ranker_file) if ranker_file else None
        read_by = card.tower if ranker and ranker.final_weights else None
        tower = TextTower(read_by, device, folder, cache_dir) if read_by else None
        return cls(card, read_network(folder, card).to(device), settings, ranker, tower)

    def __call__(self, videos: np.ndarray) -> list[list[Candidate]]:
        """(n, features) -> each video's captions, best first."""
        vocabulary = Vocabulary(self.card.words)
        if self.ranker:
            proposer = Proposer(
                self.network, vocabulary, self.ranker.memory, self.settings, self.ranker.settings
            )
            batches = (
                videos[first : first + VIDEOS_AT_ONCE] for first in range(0, len(videos), VIDEOS_AT_ONCE)
            )
            return [found for batch in batches for found in self._ranked(batch, proposer, self.ranker)]
        beams = beam_search(self.network, torch.from_numpy(videos).to(self.network.device), self.settings)
        return [
            [Candidate(self._text(vocabulary.decode(words)), score) for words, score in beam]
            for beam in beams
        ]

    def _ranked(self, videos: np.ndarray, proposer: Proposer, ranker: Ranker) -> list[list[Candidate]]:
        listings = proposer(videos, ranker.memory.similar(means(videos)))
        found = [ranked(listing, ranker.weights, ranker.settings.shortlist) for listing in listings]
        if self.tower and ranker.final_weights:
            shortlists = with_text(
                [listing for listing, _ in found], videos, self.card.tower_offset or 0, self.tower
            )
            found = [ranked(listing, ranker.final_weights) for listing in shortlists]
        return [
            list(map(Candidate, map(self._text, listing.sentences), log_softmax(scores).tolist()))
            for listing, scores in found
        ]

    def _text(self, plain: list[str]) -> str:
        words = [self.card.casing.get(word, word) for word in plain]
        if self.card.capitalise and words[0] == plain[0]:
            words[0] = words[0].capitalize()
        return join(words)
