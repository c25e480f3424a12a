"""Energies of many sentences, with the LSTM and the softmax run once for each distinct (video, prefix)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from lstm_ls.captioning.backends.lstm.decoder import Decoder
from lstm_ls.captioning.backends.lstm.recurrence import unrolled
from lstm_ls.captioning.backends.lstm.vocabulary import END, START

PAD = -1


@dataclass(frozen=True)
class PrefixTree:
    """A batch's distinct prefixes (nodes, numbered by depth) and the words that follow them (edges)."""

    widths: list[int]  # nodes at each depth
    parents: np.ndarray  # (nodes,) within the depth before; at depth 0, the video
    words: np.ndarray  # (nodes,) the last word of the prefix
    edge_nodes: np.ndarray  # (edges,)
    edge_words: np.ndarray  # (edges,)
    edge_sentences: np.ndarray  # (edges,) a shared edge is listed once for each sentence on it
    sentences: int


def pad_sentences(sentences: Sequence[Sequence[int]], longest: int = 0) -> np.ndarray:
    """Return a row for each sentence: its words, END, then PAD. The width is at least longest + 1."""
    lengths = np.fromiter(map(len, sentences), int)[:, None]
    positions = np.arange(lengths.max(initial=longest) + 1)
    padded = np.where(positions == lengths, END, PAD).astype(np.int32)
    padded[positions < lengths] = np.fromiter(chain.from_iterable(sentences), np.int32)
    return padded


def build_tree(videos: np.ndarray, sentences: np.ndarray) -> PrefixTree:
    """Merge the common prefixes of padded sentences. `videos` holds the index of each one's video."""
    base = int(sentences.max()) + 1
    alive, previous, word = np.arange(len(sentences)), videos.astype(np.int64), np.full(len(sentences), START)
    widths: list[int] = []
    columns = []
    for depth in range(sentences.shape[1]):
        codes, node = np.unique(previous * base + word, return_inverse=True)
        word = sentences[alive, depth].astype(np.int64)
        columns.append((codes // base, codes % base, node + sum(widths), word, alive))
        widths.append(len(codes))
        goes_on = word != END
        alive, previous, word = alive[goes_on], node[goes_on], word[goes_on]
        if not len(alive):
            break
    parents, words, edge_nodes, edge_words, edge_sentences = map(np.concatenate, zip(*columns, strict=True))
    return PrefixTree(widths, parents, words, edge_nodes, edge_words, edge_sentences, len(sentences))


def energies(network: Decoder, videos: Tensor, tree: PrefixTree) -> Tensor:
    """Return each sentence's negative log probability given its video (Eq. 1 and 2), (sentences,)."""

    def indices(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(videos.device)

    distinct, inverse = np.unique(tree.words, return_inverse=True)
    embedded = network.embed(indices(distinct)).index_select(0, indices(inverse))  # (nodes, 4 * size)
    with unrolled(network):
        state = network.start(videos)
        outputs = []
        for inputs, parents in zip(
            embedded.split(tree.widths), indices(tree.parents).split(tree.widths), strict=True
        ):
            output, state = network.step(inputs, tuple(part.index_select(0, parents) for part in state))
            outputs.append(output)
    costs = network.costs(torch.cat(outputs), indices(tree.edge_nodes), indices(tree.edge_words))
    return costs.new_zeros(tree.sentences).index_add(0, indices(tree.edge_sentences), costs)
