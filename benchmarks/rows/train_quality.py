"""Whether sharing prefixes, with their dropout masks, and batching by clip train as well as the peers' way.

The peer is the packed one, which computes what the padded one does. Both train `siglip2`, briefly.
"""

import math
import os
import statistics
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.msvd import project, snakemake
from lstm_ls.config.load import load_config
from lstm_ls.errors import UserError

EPOCHS, SEEDS = 4, (0, 1, 2)
FIGURES = ("validation_loss", "validation_cider")


def measure(inputs: Inputs) -> dict[str, Any]:
    if inputs.features is None:
        raise UserError("train_quality needs --features: a file of MSVD's features, in any imported form.")
    folder = project(inputs, "train_quality", {}, {"features": [{"file": str(inputs.features)}]})
    snakemake(inputs, folder, "all_pool", "all_triplets")
    runs = race(inputs, {kind: partial(trainings, kind, folder) for kind in ("ours", "packed")}, rounds=1)
    ours, theirs = (run.notes for run in runs.values())
    for name in FIGURES:
        noise = math.hypot(ours[f"{name}_deviation"], theirs[f"{name}_deviation"])
        require(
            abs(ours[name] - theirs[name]) <= 2 * noise, f"{name} is past seed noise: {ours} and {theirs}"
        )
    return summary(runs, "packed") | {"work": f"{len(SEEDS)} seeds of {EPOCHS} epochs"}


def trainings(kind: str, folder: Path, inputs: Inputs, run: Run) -> None:
    import torch

    from benchmarks.peer import Peer
    from lstm_ls.config.files import read_yaml
    from lstm_ls.devices import choose_device
    from lstm_ls.models.lstm import LstmDecoder
    from lstm_ls.planning.plan import Plan
    from lstm_ls.stages.splits import words_of
    from lstm_ls.stages.train import examples_of, validation_of
    from lstm_ls.training.batches import batch_count, epoch_batches
    from lstm_ls.training.loop import batch_loss, prepare, rate_at, update

    os.chdir(folder)
    step = Plan(load_config(read_yaml(Path("config.yaml")))).score_step("msvd", "bench").parent("train")
    catalog, usable, pool, vocabulary = map(step.parent, ("catalog", "usable", "pool", "vocabulary"))
    words, settings = words_of(vocabulary, None), step.settings["settings"]
    examples = examples_of(usable, pool, vocabulary, words, step.parent("triplets"))
    validate, count = validation_of(catalog, usable, pool, words), batch_count(len(examples.clips), settings)
    assert validate
    found = []
    for seed in SEEDS:
        torch.manual_seed(seed)
        network = LstmDecoder(step.settings["model"], examples.videos.shape[1], len(words.words))
        network.standardise(torch.from_numpy(examples.videos))
        optimiser, random = (
            prepare(network.to(choose_device(inputs.device)), settings),
            np.random.default_rng(seed),
        )
        loss_of = partial(batch_loss, network) if kind == "ours" else partial(Peer(network, is_packed=True))
        batches: list[np.ndarray] = []
        for _ in range(EPOCHS):
            shuffled = np.array_split(random.permutation(len(examples.clips)), count)
            batches += epoch_batches(examples.clips, settings, random) if kind == "ours" else shuffled
        with run.timed():
            for done, rows in enumerate(batches):
                rate = rate_at(done, len(batches), settings)
                update(network, optimiser, loss_of(examples, rows, settings), rate, settings)
        found.append(validate(network.eval()))
    for name in FIGURES:
        values = [one[name] for one in found]
        run.notes |= {name: statistics.fmean(values), f"{name}_deviation": statistics.stdev(values)}
