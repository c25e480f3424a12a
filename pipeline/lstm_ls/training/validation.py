"""How good a network is on clips that it is not trained on."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from lstm_ls.config.settings import Generate
from lstm_ls.model.lstm.beam import beam_search
from lstm_ls.model.lstm.decoder import Decoder
from lstm_ls.model.lstm.prefixes import build_tree, energies, pad_sentences
from lstm_ls.model.lstm.vocabulary import Vocabulary
from lstm_ls.scoring.validation import References

CLIPS_AT_ONCE = 16
# Fixed, so that a change of beam size or length does not train again.
GREEDY = Generate(beam_size=1, max_words=40, length_penalty=0)


@dataclass(frozen=True)
class Validation:
    videos: np.ndarray  # (clips, features)
    references: list[list[list[str]]]  # for each clip, its captions' words
    vocabulary: Vocabulary

    @cached_property
    def counted(self) -> References:
        return References(self.references)

    @torch.no_grad()
    def __call__(self, network: Decoder) -> dict[str, float]:
        """CIDEr and BLEU@4 of greedy captions, and the mean energy of a reference."""
        videos = torch.from_numpy(self.videos).to(network.device)
        found = beam_search(network, videos, GREEDY)
        if not all(found):
            return {"validation_loss": math.nan}  # no caption has a finite probability
        scores = self.counted.score([self.vocabulary.decode(best[0].words) for best in found])
        total = 0.0
        for first in range(0, len(videos), CLIPS_AT_ONCE):
            references = self.references[first : first + CLIPS_AT_ONCE]
            clips = np.repeat(np.arange(len(references)), [len(captions) for captions in references])
            sentences = [self.vocabulary.encode(words) for captions in references for words in captions]
            tree = build_tree(clips, pad_sentences(sentences))
            total += energies(network, videos[first : first + CLIPS_AT_ONCE], tree).sum().item()
        return {
            "validation_cider": scores.cider,
            "validation_bleu4": scores.bleu4,
            "validation_loss": total / sum(map(len, self.references)),
        }
