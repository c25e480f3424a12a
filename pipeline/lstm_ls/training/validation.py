"""How good a model is on clips that it is not trained on."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from lstm_ls.data.tokens import tokenize
from lstm_ls.model.interface import CaptionModel
from lstm_ls.scoring.validation import References

CLIPS_AT_ONCE = 16


@dataclass(frozen=True)
class Validation:
    videos: np.ndarray  # (clips, features)
    references: list[list[str]]  # each clip's captions

    @cached_property
    def words(self) -> list[list[list[str]]]:
        return [list(map(tokenize, captions)) for captions in self.references]

    @cached_property
    def counted(self) -> References:
        return References(self.words)

    @torch.no_grad()
    def __call__(self, model: CaptionModel) -> dict[str, float]:
        """CIDEr and BLEU@4 of greedy captions, and the mean energy of a reference."""
        videos = model.tensor(self.videos)
        # Not by the settings under `generate`, so that a change to those does not train again.
        found = model.generate(videos, 1)
        if not all(found):
            return {"validation_loss": math.nan}  # no caption has a finite probability
        scores = self.counted.score([tokenize(best[0].caption) for best in found])
        total = 0.0
        for first in range(0, len(videos), CLIPS_AT_ONCE):
            references = self.references[first : first + CLIPS_AT_ONCE]
            clips = np.repeat(np.arange(len(references)), [len(captions) for captions in references])
            sentences = [caption for captions in references for caption in captions]
            total -= model.log_prob(videos[first : first + CLIPS_AT_ONCE], sentences, clips)[0].sum().item()
        return {
            "validation_cider": scores.cider,
            "validation_bleu4": scores.bleu4,
            "validation_loss": total / sum(map(len, self.references)),
        }
