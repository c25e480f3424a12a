"""What a training reads, and the order in which it reads it."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from torch import Tensor

from lstm_ls.config.settings import Train
from lstm_ls.model.interface import CaptionModel


@dataclass(frozen=True)
class Examples:
    videos: np.ndarray  # (clips, features) or (clips, frames, features)
    clips: np.ndarray  # (captions,) rows of `videos`
    sentences: Sequence[str]  # the captions, and then any others that lists hold
    members: np.ndarray  # (captions, K) each one's list, as rows of `sentences`, or -1; K may be 0
    triplets: np.ndarray  # (captions, K, K)

    @classmethod
    def without_lists(cls, videos: np.ndarray, clips: np.ndarray, sentences: Sequence[str]) -> "Examples":
        count = len(clips)
        return cls(videos, clips, sentences, np.zeros((count, 0), np.int32), np.zeros((count, 0, 0), np.int8))

    @classmethod
    def of(
        cls,
        videos: np.ndarray,
        names: Iterable[str],
        paired: pd.DataFrame,
        unpaired: pd.DataFrame,
        lists: tuple[np.ndarray, np.ndarray] | None = None,
        candidates: Iterable[str] = (),
    ) -> "Examples":
        """From the named clips' videos, the sentences' tables (`clip`, `words`), and (members, triplets).

        An unpaired caption's video is one of the stand-ins that training puts after the real ones.
        """
        rows = pd.Index(list(names)).get_indexer(pd.Index(paired["clip"]))
        clips = np.append(rows, len(videos) + np.arange(len(unpaired)))
        sentences = [*texts_of(paired), *texts_of(unpaired), *candidates]
        return cls(videos, clips, sentences, *lists) if lists else cls.without_lists(videos, clips, sentences)

    def without_clips(self, clips: np.ndarray) -> "Examples":
        """Without the captions of these rows of `videos`."""
        rows = np.flatnonzero(~np.isin(self.clips, clips))
        listed = np.unique(self.members[rows])
        order = np.concatenate([rows, np.setdiff1d(listed[listed >= 0], rows)])
        places = np.full(len(self.sentences) + 1, -1, self.members.dtype)  # the last is for a gap in a list
        places[order] = np.arange(len(order))
        members = places[self.members[rows]]
        return Examples(self.videos, self.clips[rows], self.texts(order), members, self.triplets[rows])

    def videos_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These captions' distinct videos, and each one's row among them."""
        clips, places = np.unique(self.clips[rows], return_inverse=True)
        return self.videos[clips], places

    def texts(self, rows: np.ndarray) -> list[str]:
        return [self.sentences[row] for row in rows.ravel().tolist()]


def texts_of(sentences: pd.DataFrame) -> list[str]:
    """As they were written, where the table keeps that for a model with its own tokens."""
    return list(sentences["caption"] if "caption" in sentences else map(" ".join, sentences["words"]))


def array_digest(array: np.ndarray) -> str:
    return f"{array.shape} {hashlib.sha256(np.ascontiguousarray(array).reshape(-1).data).hexdigest()}"


def batch_count(clips: np.ndarray, settings: Train) -> int:
    """Of an epoch. `clips` holds each caption's clip."""
    if settings.clips_per_batch:
        return max(math.ceil(len(np.unique(clips)) / settings.clips_per_batch), settings.min_batches)
    return min(len(clips), max(math.ceil(len(clips) / settings.batch_size), settings.min_batches))


def epoch_batches(clips: np.ndarray, settings: Train, random: np.random.Generator) -> list[np.ndarray]:
    """Every caption once, in shuffled groups of one clip's captions, which share many prefixes."""
    if settings.clips_per_batch:
        return _batches_of_clips(clips, settings, settings.clips_per_batch, random)
    order = random.permutation(len(clips))
    order = order[np.argsort(clips[order], kind="stable")]
    place_in_clip = np.arange(len(order)) - np.searchsorted(clips[order], clips[order])
    group = np.cumsum(place_in_clip % settings.captions_per_clip == 0) - 1
    order = order[np.argsort(random.permutation(group[-1] + 1)[group], kind="stable")]
    return np.array_split(order, batch_count(clips, settings))


def _batches_of_clips(
    clips: np.ndarray, settings: Train, size: int, random: np.random.Generator
) -> list[np.ndarray]:
    """Every clip with one group of its captions, and round again until the batches are full."""
    captions, wanted = list(pd.Series(clips).groupby(clips).indices.values()), batch_count(clips, settings)
    rounds = [random.permutation(len(captions)) for _ in range(math.ceil(wanted * size / len(captions)))]
    return [
        np.concatenate([random.permutation(captions[clip])[: settings.captions_per_clip] for clip in batch])
        for batch in np.concatenate(rounds)[: wanted * size].reshape(wanted, size)
    ]


def batch_energies(
    model: CaptionModel, examples: Examples, rows: np.ndarray, videos: Tensor, places: np.ndarray
) -> tuple[Tensor, Tensor]:
    """The energies and lengths of each caption and its list, (n, 1 + K), given `videos_of` the rows."""
    members = examples.members[rows]
    # A gap in a short list repeats the caption, and its triplets are 0.
    listed = np.column_stack([rows, np.where(members < 0, rows[:, None], members)])
    log_probs, lengths = model.log_prob(videos, examples.texts(listed), np.repeat(places, listed.shape[1]))
    return -log_probs.view(listed.shape), lengths.view(listed.shape)
