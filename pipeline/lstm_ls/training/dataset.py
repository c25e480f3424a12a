"""The training set, which reads each batch's clips when it is asked for it, and the order of the batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from torch import Tensor

from lstm_ls.captioning.backends.interface import TrainableBackend
from lstm_ls.config.settings import Train
from lstm_ls.features.clips import Clip, Clips
from lstm_ls.lists.table import NO_LIST, RankedList


class Batch(NamedTuple):
    """Some n training captions, with their clips and their ranked lists."""

    clips: list[Clip]  # each once
    owners: np.ndarray  # (n,) each caption's index in `clips`
    captions: list[str]
    listed: list[list[str]]  # (n, K) each caption's list. Padding repeats the caption, with triplets of 0
    triplets: np.ndarray  # (n, K, K)
    is_neighbour: np.ndarray  # (n, K) false for the caption itself, and for padding


@dataclass(frozen=True)
class TrainingSet:
    """The training captions and their ranked lists. It holds no features: `clips` reads them on demand."""

    clips: Clips
    owners: np.ndarray  # (captions,) each caption's index in `clips`, and past those in `text_clips`
    captions: Sequence[str]
    lists: Sequence[RankedList]  # one for each caption
    text_clips: Sequence[Clip] = ()  # for the captions that have no video

    @classmethod
    def of(
        cls,
        clips: Clips,
        names: Sequence[str],
        captions: pd.DataFrame,
        lists: Sequence[RankedList] | None = None,
    ) -> Self:
        """Build a training set from a table of `clip` and `caption`.

        `names` are those of `clips`. A caption of any other clip has no video, and needs one of `text_clips`.
        """
        owners = pd.Index(list(names)).get_indexer(pd.Index(captions["clip"]))
        owners[owners < 0] = len(clips) + np.arange((owners < 0).sum())
        return cls(clips, owners, list(captions["caption"]), lists or [NO_LIST] * len(captions))

    @property
    def sentences(self) -> list[str]:
        """The captions and the sentences of their lists, each once."""
        return list(dict.fromkeys([*self.captions, *(text for one in self.lists for text in one.sentences)]))

    def without_lists(self) -> Self:
        """Return the set with an empty list for every caption."""
        return replace(self, lists=[NO_LIST] * len(self.captions))

    def without_clips(self, indices: np.ndarray) -> Self:
        """Return the set without the captions of these clips."""
        rows = np.flatnonzero(~np.isin(self.owners, indices)).tolist()
        captions, lists = [self.captions[row] for row in rows], [self.lists[row] for row in rows]
        return replace(self, owners=self.owners[rows], captions=captions, lists=lists)

    def batch(self, rows: np.ndarray) -> Batch:
        """Return the batch of the captions at these rows, reading only their clips."""
        indices, owners = np.unique(self.owners[rows], return_inverse=True)
        count = len(self.clips)
        clips = [self.clips[n] if n < count else self.text_clips[n - count] for n in indices.tolist()]
        captions, lists = [self.captions[row] for row in rows], [self.lists[row] for row in rows]
        triplets = np.stack([one.triplets for one in lists])
        listed, is_neighbour = [], np.zeros(triplets.shape[:2], bool)
        for row, (caption, one) in enumerate(zip(captions, lists, strict=True)):
            listed.append(one.sentences + [caption] * (triplets.shape[1] - len(one.sentences)))
            is_neighbour[row, : len(one.sentences)] = [text != one.caption for text in one.sentences]
        return Batch(clips, owners, captions, listed, triplets, is_neighbour)


def batch_energies(backend: TrainableBackend, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the energies and the lengths of each caption and its list, both (n, 1 + K)."""
    shape = len(batch.captions), 1 + batch.triplets.shape[1]
    sentences = [
        text for own, listed in zip(batch.captions, batch.listed, strict=True) for text in (own, *listed)
    ]
    log_probs, lengths = backend.log_prob(batch.clips, sentences, np.repeat(batch.owners, shape[1]))
    return -log_probs.view(shape), lengths.view(shape)


def batch_count(owners: np.ndarray, settings: Train) -> int:
    """Return the number of batches in an epoch. `owners` holds each caption's clip."""
    if settings.clips_per_batch:
        return max(math.ceil(len(np.unique(owners)) / settings.clips_per_batch), settings.min_batches)
    return min(len(owners), max(math.ceil(len(owners) / settings.batch_size), settings.min_batches))


def epoch_batches(owners: np.ndarray, settings: Train, random: np.random.Generator) -> list[np.ndarray]:
    """Return batches that hold every caption once, in shuffled groups of one clip's captions."""
    if settings.clips_per_batch:
        return _batches_of_clips(owners, settings, settings.clips_per_batch, random)
    order = random.permutation(len(owners))
    order = order[np.argsort(owners[order], kind="stable")]
    index_in_clip = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    group = np.cumsum(index_in_clip % settings.captions_per_clip == 0) - 1
    order = order[np.argsort(random.permutation(group[-1] + 1)[group], kind="stable")]
    return np.array_split(order, batch_count(owners, settings))


def _batches_of_clips(
    owners: np.ndarray, settings: Train, size: int, random: np.random.Generator
) -> list[np.ndarray]:
    """Return batches of `size` clips, each with a sample of its captions. Clips recur until all are full."""
    captions, wanted = list(pd.Series(owners).groupby(owners).indices.values()), batch_count(owners, settings)
    rounds = [random.permutation(len(captions)) for _ in range(math.ceil(wanted * size / len(captions)))]
    return [
        np.concatenate([random.permutation(captions[clip])[: settings.captions_per_clip] for clip in batch])
        for batch in np.concatenate(rounds)[: wanted * size].reshape(wanted, size)
    ]
