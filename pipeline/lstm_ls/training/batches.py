"""What a training reads, and the order in which it reads it."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lstm_ls.config.settings import Train
from lstm_ls.model.lstm.decoder import Decoder
from lstm_ls.model.lstm.prefixes import PAD, build_tree, energies


@dataclass(frozen=True)
class Examples:
    videos: np.ndarray  # (clips, features) or (clips, frames, features)
    clips: np.ndarray  # (captions,) rows of `videos`
    sentences: np.ndarray  # (captions, words), as `pad_sentences` gives them
    members: np.ndarray  # (captions, K) each one's list, as rows of `sentences`, or -1; K may be 0
    triplets: np.ndarray  # (captions, K, K)

    @classmethod
    def without_lists(cls, videos: np.ndarray, clips: np.ndarray, sentences: np.ndarray) -> "Examples":
        count = len(clips)
        return cls(videos, clips, sentences, np.zeros((count, 0), np.int32), np.zeros((count, 0, 0), np.int8))

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        """(rows, K): the words of each listed sentence, with its end."""
        lengths: np.ndarray = (self.sentences[self.members[rows]] != PAD).sum(-1)
        return lengths

    def digest(self) -> list[str]:
        return [array_digest(array) for array in vars(self).values()]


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
    network: Decoder, examples: Examples, rows: np.ndarray
) -> tuple[Tensor, np.ndarray, Tensor]:
    """The batch's videos, each caption's row among them, and the energies of it and its list: (n, 1 + K)."""
    members = examples.members[rows]
    # A gap in a short list repeats the caption, and its triplets are 0.
    sentences = np.column_stack([rows, np.where(members < 0, rows[:, None], members)])
    clips, places = np.unique(examples.clips[rows], return_inverse=True)
    tree = build_tree(np.repeat(places, sentences.shape[1]), examples.sentences[sentences.ravel()])
    videos = torch.from_numpy(examples.videos[clips]).to(network.device)
    return videos, places, energies(network, videos, tree).view(sentences.shape)
