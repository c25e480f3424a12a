"""Validation: scoring a model during training, on clips that it is not trained on."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from lstm_ls.captioning.backends.interface import TrainableBackend
from lstm_ls.captioning.captioner import Captioner
from lstm_ls.config.settings import Generate
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.clips import Clips, batched
from lstm_ls.scoring.validation import References

CLIPS_AT_ONCE = 16
# Not the settings under `generate`, so that a change to those does not train again.
GREEDY = Generate(beam_size=1, max_words=None, length_penalty=0)


@dataclass(frozen=True)
class Validation:
    clips: Clips
    references: list[list[str]]  # each clip's captions

    @cached_property
    def _scorer(self) -> References:
        return References([list(map(tokenize, captions)) for captions in self.references])

    @torch.no_grad()
    def __call__(self, backend: TrainableBackend) -> dict[str, float]:
        """Return CIDEr and BLEU@4 of greedy captions, and the mean energy of a reference."""
        found = list(Captioner([backend], GREEDY).candidates(self.clips))
        if not all(found):
            return {"validation_loss": math.nan}  # no caption has a finite probability
        scores = self._scorer.score([tokenize(candidates[0].caption) for candidates in found])
        total = 0.0
        for batch in batched(zip(self.clips, self.references, strict=True), CLIPS_AT_ONCE):
            clips, references = zip(*batch, strict=True)
            owners = np.repeat(np.arange(len(clips)), [len(captions) for captions in references])
            sentences = [caption for captions in references for caption in captions]
            total -= backend.log_prob(clips, sentences, owners)[0].sum().item()
        return {
            "validation_cider": scores.cider,
            "validation_bleu4": scores.bleu4,
            "validation_loss": total / sum(map(len, self.references)),
        }
