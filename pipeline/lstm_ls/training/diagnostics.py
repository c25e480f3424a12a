"""Diagnostics of ranked lists: how many pairs are tied, and how many a model puts in the right order."""

import numpy as np
import torch

from lstm_ls.captioning.backends.interface import TrainableBackend
from lstm_ls.training.dataset import TrainingSet, batch_energies

SAMPLED_LISTS = 1024
FEW_LISTS = 32  # where batches are counted in clips, since each clip is costly
LISTS_AT_ONCE = 64


@torch.no_grad()
def pair_shares(
    backend: TrainableBackend, data: TrainingSet, per_word: bool = False, most: int = SAMPLED_LISTS
) -> dict[str, float | None]:
    """Return the share of the lists' pairs that are tied, and of a sample of the rest that are in order."""
    pairs = sum(len(one.sentences) * (len(one.sentences) - 1) for one in data.lists)
    untied = sum(int(np.count_nonzero(one.triplets)) for one in data.lists)
    sample = np.sort(np.random.default_rng(0).permutation(len(data.lists))[:most])
    better = right = 0
    for rows in np.array_split(sample, -(-len(sample) // LISTS_AT_ONCE)) if untied else ():
        batch = data.batch(rows)
        energies, words = (part[:, 1:].cpu().numpy() for part in batch_energies(backend, batch))
        energies = energies / words if per_word else energies
        is_better = batch.triplets > 0
        better += int(is_better.sum())
        right += int((is_better & (energies[:, :, None] < energies[:, None, :])).sum())
    return {
        "tied_pairs": 1 - untied / pairs if pairs else None,
        "ordered_pairs": right / better if better else None,
    }
