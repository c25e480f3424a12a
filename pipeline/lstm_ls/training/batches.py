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
    sentences: Sequence[str]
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
    ) -> "Examples":
        """From the named clips' videos, the sentences' tables (`clip`, `words`), and (members, triplets).

        An unpaired caption's video is one of the stand-ins that training puts after the real ones.
        """
        rows = pd.Index(list(names)).get_indexer(pd.Index(paired["clip"]))
        clips = np.append(rows, len(videos) + np.arange(len(unpaired)))
        sentences = list(map(" ".join, (*paired["words"], *unpaired["words"])))
        return cls(videos, clips, sentences, *lists) if lists else cls.without_lists(videos, clips, sentences)

    def videos_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These captions' distinct videos, and each one's row among them."""
        clips, places = np.unique(self.clips[rows], return_inverse=True)
        return self.videos[clips], places

    def texts(self, rows: np.ndarray) -> list[str]:
        return [self.sentences[row] for row in rows.ravel().tolist()]


def array_digest(array: np.ndarray) -> str:
    return f"{array.shape} {hashlib.sha256(np.ascontiguousarray(array).reshape(-1).data).hexdigest()}"


def batch_count(captions: int, settings: Train) -> int:
    return min(captions, max(math.ceil(captions / settings.batch_size), settings.min_batches))


def epoch_batches(clips: np.ndarray, settings: Train, random: np.random.Generator) -> list[np.ndarray]:
    """Every caption once, in shuffled groups of one clip's captions, which share many prefixes."""
    order = random.permutation(len(clips))
    order = order[np.argsort(clips[order], kind="stable")]
    place_in_clip = np.arange(len(order)) - np.searchsorted(clips[order], clips[order])
    group = np.cumsum(place_in_clip % settings.captions_per_clip == 0) - 1
    order = order[np.argsort(random.permutation(group[-1] + 1)[group], kind="stable")]
    return np.array_split(order, batch_count(len(clips), settings))


def batch_energies(
    model: CaptionModel, examples: Examples, rows: np.ndarray, videos: Tensor, places: np.ndarray
) -> tuple[Tensor, Tensor]:
    """The energies and lengths of each caption and its list, (n, 1 + K), given `videos_of` the rows."""
    members = examples.members[rows]
    # A gap in a short list repeats the caption, and its triplets are 0.
    listed = np.column_stack([rows, np.where(members < 0, rows[:, None], members)])
    log_probs, lengths = model.log_prob(videos, examples.texts(listed), np.repeat(places, listed.shape[1]))
    return -log_probs.view(listed.shape), lengths.view(listed.shape)
