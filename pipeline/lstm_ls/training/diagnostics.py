"""How much the ranking lists have to teach, and how much of it a model has learnt."""

import numpy as np
import torch

from lstm_ls.model.interface import CaptionModel
from lstm_ls.training.batches import Examples, batch_energies

SAMPLED_LISTS = 1024
FEW_LISTS = 32  # where batches are counted in clips, since each clip is costly
LISTS_AT_ONCE = 64


@torch.no_grad()
def pair_shares(
    model: CaptionModel, examples: Examples, per_word: bool = False, most: int = SAMPLED_LISTS
) -> dict[str, float | None]:
    """Of the pairs in lists, those at equal distance; and of a sample of the rest, those in order."""
    lengths = (examples.members >= 0).sum(1)
    pairs, unequal = int((lengths * (lengths - 1)).sum()), np.count_nonzero(examples.triplets)
    sample = np.sort(np.random.default_rng(0).permutation(len(lengths))[:most])
    nearer = right = 0
    for rows in np.array_split(sample, -(-len(sample) // LISTS_AT_ONCE)) if unequal else ():
        videos, places = examples.videos_of(rows)
        found = batch_energies(model, examples, rows, model.tensor(videos), places)
        listed, words = (part[:, 1:].cpu().numpy() for part in found)
        listed = listed / words if per_word else listed
        is_nearer = examples.triplets[rows] > 0
        nearer += int(is_nearer.sum())
        right += int((is_nearer & (listed[:, :, None] < listed[:, None, :])).sum())
    return {
        "tied_pairs": 1 - unequal / pairs if pairs else None,
        "ordered_pairs": right / nearer if nearer else None,
    }
