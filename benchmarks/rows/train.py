"""An epoch of listwise steps at the paper's size, on MSVD's training captions with random features.

Ours reads and pools each batch's clips from the feature stores, as the job does. The baselines hold all clips
in memory, pooled beforehand. A few batches are timed, and scaled to the epoch by their operations. The padded
baseline takes 64 shuffled lists at a time, and the packed one 128.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, apart, race, require, summary
from benchmarks.msvd import sentences
from benchmarks.synthetic import open_stores, spec_of, write_store
from lstm_ls.captioning.backends.lstm.vocabulary import vocabulary_record
from lstm_ls.captioning.card import Card
from lstm_ls.config.load import load_config
from lstm_ls.lists.sources import ListInputs, make_lists
from lstm_ls.lists.table import lists_of_captions
from lstm_ls.lists.triplets import triplets_of
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.storage.tables import read_table, write_table

PAPER = load_config({}).experiments["paper"]
BACKBONES, SHAPE = ("vgg19", "c3d"), (28, 4096)  # of a clip's features from each
PADDED_BATCH = 64  # shuffled lists; more would have more padding
STEPS = {"ours": 12, "padded": 6, "packed": 8}  # timed, after one that is not


def measure(inputs: Inputs) -> dict[str, Any]:
    stores, lists = [inputs.scratch / name for name in BACKBONES], inputs.scratch / "lists.parquet"
    captions = apart(write_inputs, stores, lists, inputs)
    runs = race(inputs, {kind: partial(steps, kind, stores, lists) for kind in STEPS})
    for name, run in runs.items():
        require(
            np.allclose(run.result, runs["ours"].result, rtol=1e-3), f"{name} has another loss or gradient"
        )
    return summary(runs, "padded") | {"work": f"an epoch of {captions:,} lists"}


def write_inputs(stores: list[Path], lists: Path, inputs: Inputs) -> int:
    """Write the features and the table of ranked lists, and return the number of captions."""
    captions = sentences(inputs, "train")
    clips = captions[["clip"]].drop_duplicates()
    for seed, store in enumerate(stores):
        write_store(store, list(clips["clip"]), SHAPE, seed)
    write_table(
        lists, "lists", make_lists(ListInputs(PAPER.lists, clips, captions, list, "cpu", inputs.threads))
    )
    return len(captions)


def steps(kind: str, stores: list[Path], lists: Path, inputs: Inputs, run: Run) -> list[float]:
    """Time some steps. Return the loss and the gradients' norms on one batch, without dropout."""
    import torch

    from benchmarks.peer import Peer, encoded_lists
    from lstm_ls.captioning.backends.interface import TrainingData
    from lstm_ls.captioning.backends.loading import create_backend
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.training.dataset import TrainingSet, epoch_batches
    from lstm_ls.training.loop import batch_loss, optimiser_step, prepare_training

    captions, table, settings = sentences(inputs, "train"), read_table(lists, "lists"), PAPER.train
    names, random = list(captions["clip"].unique()), np.random.default_rng(0)
    ranked = lists_of_captions(captions, table, triplets_of(table, settings.graded))
    data = TrainingSet.of(open_stores(stores, names), names, captions, ranked)
    torch.manual_seed(0)
    backend = create_backend(
        Card.new(PAPER.model, list(map(spec_of, stores)), PAPER.pool),
        TrainingData(data.clips, data.sentences, vocabulary_record(data.captions, captions["words"], 1)),
        None,
        choose_device(inputs.device),
    )

    def our_loss(rows: np.ndarray) -> torch.Tensor:
        return batch_loss(backend, data.batch(rows), settings)

    network = model = backend.network
    loss_of: Callable[[np.ndarray], torch.Tensor]
    if kind == "ours":
        loss_of, optimiser = our_loss, prepare_training(network, settings)
        batches = epoch_batches(data.owners, settings, random)
    else:
        keep_freed_memory()  # as `prepare_training` does for us
        loss_of = model = Peer(backend, data, settings, is_packed=kind == "packed")
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay, fused=True)
        size = PADDED_BATCH if kind == "padded" else settings.batch_size
        batches = np.array_split(random.permutation(len(captions)), -(-len(captions) // size))

    model.eval()
    if isinstance(model, Peer):
        model.lstm.train()  # cuDNN has no backward pass otherwise
    (loss := loss_of(np.arange(0, 160, 10))).backward()
    result = [loss.item(), *(one.grad.norm().item() for one in network.parameters() if one.grad is not None)]
    model.train()

    def step(rows: np.ndarray) -> None:
        optimiser_step(network, optimiser, loss_of(rows), settings.learning_rate, settings)

    # Batches differ in their work, so the sample is spread evenly over them in order of it.
    words = encoded_lists(backend, data)
    work = np.array([_operations(kind, data.owners[rows], words[rows], network) for rows in batches])
    sample = np.argsort(work)[((np.arange(STEPS[kind]) + 0.5) * len(work) / STEPS[kind]).astype(int)]
    step(batches[sample[-1]])
    with run.timed(work.sum() / work[sample].sum()):
        for index in sample:
            step(batches[index])
    run.operations = work.sum()
    return result


def _operations(kind: str, owners: np.ndarray, lists: np.ndarray, network: Any) -> float:
    """Count the operations in a batch's matrix products, forwards and backwards. `lists` are encoded."""
    from lstm_ls.captioning.backends.lstm.prefix_tree import PAD, build_tree

    gates, softmax, video = (
        layer.weight.numel() for layer in (network.input_gates, network.softmax, network.video)
    )
    if kind == "ours":
        tree, videos = build_tree(np.repeat(owners, lists.shape[1]), np.concatenate(lists)), len(set(owners))
        products = sum(tree.widths) * (gates + softmax) + (len(set(tree.words)) + videos) * gates
        return float(6 * products + 4 * videos * video)
    lengths = (lists != PAD).sum(-1)
    words = lengths.sum() if kind == "packed" else lengths.max() * lengths.size
    return float(6 * (words * softmax + (words + lengths.size) * 2 * gates) + 4 * len(lists) * video)
