"""Listwise training as peer captioners batch it: every sentence of every list through `nn.LSTM`."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pack_padded_sequence

from lstm_ls.captioning.backends.interface import TrainableBackend
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.captioning.backends.lstm.prefix_tree import PAD, pad_sentences
from lstm_ls.captioning.backends.lstm.vocabulary import START, Vocabulary
from lstm_ls.config.settings import Train
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.pooling import pool_clips
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.objectives import objective


def encoded_lists(backend: TrainableBackend, data: TrainingSet) -> np.ndarray:
    """Return the words of each caption's list, (captions, K, longest), padded. Every list must be full."""
    vocabulary, rows = Vocabulary(backend.card.words), {text: n for n, text in enumerate(data.sentences)}
    padded = pad_sentences([vocabulary.encode(tokenize(text)) for text in rows])
    return padded[np.array([[rows[text] for text in one.sentences] for one in data.lists])]


class Peer(nn.Module):
    """The peers' trainer, which holds all data in memory, encoded and pooled.

    It shares its parameters with one of our networks, so that both can be checked and scored alike.
    """

    def __init__(
        self, backend: TrainableBackend, data: TrainingSet, settings: Train, is_packed: bool
    ) -> None:
        super().__init__()
        network = backend.network
        assert isinstance(network, LstmDecoder)
        self.tensor, self.settings, self.owners = backend.tensor, settings, data.owners
        self.lists, self.triplets = (
            encoded_lists(backend, data),
            np.stack([one.triplets for one in data.lists]),
        )
        self.videos = pool_clips(data.clips, backend.card.features, backend.card.pool)
        size = network.words.embedding_dim
        self.network, self.is_packed, self.dropout = network, is_packed, nn.Dropout(network.dropout_share)
        self.lstm = nn.LSTM(size, size, device=backend.device)
        self.lstm.weight_ih_l0, self.lstm.bias_ih_l0 = network.input_gates.weight, network.input_gates.bias
        self.lstm.weight_hh_l0 = network.recurrent_gates.weight
        self.lstm.get_parameter("bias_hh_l0").requires_grad_(False).zero_()
        self.lstm.flatten_parameters()

    def forward(self, rows: np.ndarray) -> Tensor:
        """Return the loss of the captions at these rows. A list's first sentence is its caption."""
        network, tensor, settings = self.network, self.tensor, self.settings
        sentences, k = self.lists[rows], self.lists.shape[1]
        lengths = (sentences != PAD).sum(-1)
        targets = tensor(sentences[..., : lengths.max()]).flatten(0, 1).long().T
        previous = torch.cat([torch.full_like(targets[:1], START), targets[:-1].clamp(min=0)])
        videos = network.see(tensor(self.videos[self.owners[rows]])).repeat_interleave(k, 0)
        steps = self.dropout(torch.cat([videos[None], network.words(previous)]))  # (1 + words, n, size)
        if self.is_packed:
            counts = torch.from_numpy(lengths.ravel())
            packed = self.lstm(pack_padded_sequence(steps, counts + 1, enforce_sorted=False))[0]
            owners = packed.sorted_indices
            owners = torch.cat([owners[:width] for width in packed.batch_sizes[1:]])
            depths = torch.arange(len(targets)).repeat_interleave(packed.batch_sizes[1:])
            logits = network.softmax(self.dropout(packed.data[len(videos) :]))
            costs = cross_entropy(logits, targets[depths, owners], reduction="none")
            energies = costs.new_zeros(len(videos)).index_add(0, owners, costs)
        else:
            logits = network.softmax(self.dropout(self.lstm(steps)[0][1:])).flatten(0, 1)
            costs = cross_entropy(logits, targets.flatten(), reduction="none", ignore_index=PAD)
            energies = costs.view(targets.shape).sum(0)
        listed, triplets = energies.view(-1, k), tensor(self.triplets[rows])
        return objective(listed[:, 0], listed, tensor(lengths), triplets, torch.zeros_like(listed), settings)
