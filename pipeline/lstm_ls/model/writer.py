"""From pooled features to captions for people. The workflow and `Captioner` both write through this."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.special import log_softmax

from lstm_ls.config.settings import Generate
from lstm_ls.features.text_tower import TextTower
from lstm_ls.model.families import load_model
from lstm_ls.model.folder import RANKER, Card, Member, checked, guide_of, read_card
from lstm_ls.model.interface import Candidate, CaptionModel
from lstm_ls.model.ranker.evidence import Proposer, with_text
from lstm_ls.model.ranker.ranker import Ranker, ranked, read_ranker
from lstm_ls.model.ranker.similarity import means
from lstm_ls.runtime.errors import UserError

VIDEOS_AT_ONCE = 1024  # limits the memory that candidates take


@dataclass(frozen=True)
class Writer:
    members: Sequence[Member]  # the model, and then its ranker's partners
    models: Sequence[CaptionModel]
    settings: Generate
    ranker: Ranker | None
    tower: TextTower | None

    @classmethod
    def load(
        cls,
        folder: Path | None,
        device: torch.device,
        settings: Generate | None = None,
        ranker_file: Path | None = None,
        cache_dir: Path | None = None,
        allow_import: Collection[str] = (),
        card: Card | None = None,
        partners: Sequence[Path] = (),
    ) -> "Writer":
        """A published folder has its own settings, ranker and partners; a run gives a working one those."""
        card = card or read_card(folder or Path())
        if (settings := settings or card.generate) is None:
            raise UserError(f"{folder} is a working file of a run. Use the model folder under results/.")
        if folder and card.ranker_sha256:
            ranker_file = checked(folder / RANKER, card.ranker_sha256)
        ranker = read_ranker(ranker_file) if ranker_file else None
        members = [*card.members(folder), *(Member(one, read_card(one)) for one in partners)]
        read_by = members[guide_of(members)].card.tower if ranker and ranker.final_weights else None
        tower = TextTower(read_by, device, folder, cache_dir) if read_by else None
        models = [load_model(*member, device, allow_import) for member in members]
        return cls(members, models, settings, ranker, tower)

    def __call__(self, *videos: np.ndarray) -> list[list[Candidate]]:
        """(n, features) for each member -> each video's captions, best first."""
        settings, model = self.settings, self.models[0]
        if self.ranker:
            batches = (
                [some[first : first + VIDEOS_AT_ONCE] for some in videos]
                for first in range(0, len(videos[0]), VIDEOS_AT_ONCE)
            )
            found = [listed for batch in batches for listed in self._ranked(batch, self.ranker)]
        else:
            found = model.generate(
                model.tensor(videos[0]), settings.beam_size, settings.max_words, settings.length_penalty
            )
        return [[Candidate(model.for_people(text), score) for text, score in some] for some in found]

    def _ranked(self, videos: Sequence[np.ndarray], ranker: Ranker) -> list[list[Candidate]]:
        guide = guide_of(self.members)
        proposer = Proposer(self.models, ranker.memory, self.settings, ranker.settings, guide)
        listings = proposer(videos, ranker.memory.similar(means(videos[guide])) if ranker.memory else [])
        found = [ranked(listing, ranker.weights, ranker.settings.shortlist) for listing in listings]
        if self.tower and ranker.final_weights:
            offset = self.members[guide].card.tower_offset or 0
            shortlists = with_text([listing for listing, _ in found], videos[guide], offset, self.tower)
            found = [ranked(listing, ranker.final_weights) for listing in shortlists]
        return [list(map(Candidate, one.sentences, log_softmax(scores).tolist())) for one, scores in found]
