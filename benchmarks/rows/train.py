"""An epoch of listwise steps at the paper's size, on MSVD's training captions with random features.

A few batches are timed, and scaled to the epoch by their operations. The padded baseline takes 64 shuffled
lists at a time, and the packed one 128.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, apart, race, require, summary
from benchmarks.msvd import sentences
from lstm_ls.captioning.backends.lstm.vocabulary import build_vocabulary
from lstm_ls.config.load import load_config
from lstm_ls.lists.triplets import triplet_matrices
from lstm_ls.runtime.cores import keep_freed_memory

PAPER = load_config({}).experiments["paper"]
FEATURES = 8192
PADDED_BATCH = 64  # shuffled lists; more would have more padding
STEPS = {"ours": 12, "padded": 6, "packed": 8}  # timed, after one that is not


def measure(inputs: Inputs) -> dict[str, Any]:
    captions = apart(find_lists, inputs, lists := inputs.scratch / "lists.npz")
    runs = race(inputs, {kind: partial(steps, kind, lists) for kind in STEPS})
    for name, run in runs.items():
        require(
            np.allclose(run.result, runs["ours"].result, rtol=1e-3), f"{name} has another loss or gradient"
        )
    return summary(runs, "padded") | {"work": f"an epoch of {captions:,} lists"}


def find_lists(inputs: Inputs, path: Path) -> int:
    from lstm_ls.lists.neighbours import nearest_sentences

    table = sentences(inputs, "train")
    members, distances = nearest_sentences(
        list(table["words"]), list(table["clip"]), PAPER.lists, device="cpu", threads=inputs.threads
    )
    np.savez(path, members=members, triplets=triplet_matrices(distances))
    return len(table)


def steps(kind: str, lists: Path, inputs: Inputs, run: Run) -> list[float]:
    """Returns the loss and the gradients' norms on one batch, without dropout."""
    import torch

    from benchmarks.peer import Peer
    from lstm_ls.captioning.backends.lstm.backend import LstmBackend
    from lstm_ls.captioning.card import Features
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.training.dataset import Examples, epoch_batches
    from lstm_ls.training.loop import batch_loss, prepare, update

    table, random, settings = sentences(inputs, "train"), np.random.default_rng(0), PAPER.train
    words, (clips, names) = build_vocabulary(table["words"], 1), table["clip"].factorize()
    videos = random.standard_normal((len(names), FEATURES), np.float32)
    examples = Examples(videos, clips, list(map(" ".join, table["words"])), **np.load(lists))
    torch.manual_seed(0)
    text = {"words": words.words, "casing": {}, "capitalise": False}
    ours = LstmBackend.new(
        PAPER.model, Features((None,), [FEATURES], PAPER.pool), text, videos, examples.sentences
    )
    network, numbers = ours.network.to(choose_device(inputs.device)), ours.reading(examples.sentences)[0]
    model: torch.nn.Module
    if kind == "ours":
        model, loss_of, optimiser = network, partial(batch_loss, ours), prepare(network, settings)
        batches = epoch_batches(clips, settings, random)
    else:
        keep_freed_memory()  # as `prepare` does for us
        model = Peer(ours, examples, kind == "packed")
        loss_of = partial(model)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay, fused=True)
        size = PADDED_BATCH if kind == "padded" else settings.batch_size
        batches = np.array_split(random.permutation(len(clips)), -(-len(clips) // size))

    network.eval()
    model.eval()
    if isinstance(model, Peer):
        model.lstm.train()  # cuDNN has no backward pass otherwise
    (loss := loss_of(examples, np.arange(0, 160, 10), settings)).backward()
    result = [loss.item(), *(one.grad.norm().item() for one in network.parameters() if one.grad is not None)]
    model.train()

    # Batches differ in their work, so the sample is spread evenly over them in order of it.
    work = np.array([_work(kind, examples, numbers, rows, network) for rows in batches])
    sample = np.argsort(work)[((np.arange(STEPS[kind]) + 0.5) * len(work) / STEPS[kind]).astype(int)]
    update(
        network, optimiser, loss_of(examples, batches[sample[-1]], settings), settings.learning_rate, settings
    )
    with run.timed(work.sum() / work[sample].sum()):
        for place in sample:
            update(
                network,
                optimiser,
                loss_of(examples, batches[place], settings),
                settings.learning_rate,
                settings,
            )
    run.operations = work.sum()
    return result


def _work(kind: str, examples: Any, numbers: np.ndarray, rows: np.ndarray, network: Any) -> float:
    """The operations in a batch's matrix products, forwards and backwards."""
    from lstm_ls.captioning.backends.lstm.prefix_tree import PAD, build_tree

    gates, softmax, video = (
        layer.weight.numel() for layer in (network.input_gates, network.softmax, network.video)
    )
    if kind == "ours":
        clips = np.repeat(examples.clips[rows], examples.members.shape[1])
        tree, videos = build_tree(clips, numbers[examples.members[rows].ravel()]), len(set(clips))
        products = sum(tree.widths) * (gates + softmax) + (len(set(tree.words)) + videos) * gates
        return float(6 * products + 4 * videos * video)
    lengths = (numbers[examples.members[rows]] != PAD).sum(-1)
    words = lengths.sum() if kind == "packed" else lengths.max() * lengths.size
    return float(6 * (words * softmax + (words + lengths.size) * 2 * gates) + 4 * len(rows) * video)
