"""Whether sharing prefixes, with their dropout masks, and batching by clip train as well as the peers' way.

The peer is the packed one, which computes what the padded one does. `shuffled` is ours on the peer's batches,
which tells the masks' effect from the batches'. All train `siglip2` to its last epoch.
"""

import multiprocessing
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, require_within_noise, spread, summary
from benchmarks.msvd import project, snakemake
from lstm_ls.config.load import load_config
from lstm_ls.runtime.cores import peak_megabytes
from lstm_ls.runtime.errors import UserError

KINDS, SEEDS = ("packed", "shuffled", "ours"), (0, 1, 2)
# The validation clips are few. The test clips only confirm: no setting is chosen here.
SPLITS = ("validation", "test")
FIGURES = [f"{split}_{name}" for split in SPLITS for name in ("loss", "cider")]


def measure(inputs: Inputs) -> dict[str, Any]:
    if inputs.features is None:
        raise UserError("train_quality needs --features: a file of MSVD's features, in any imported form.")
    folder = project(inputs, "train_quality", {}, {"features": [{"file": str(inputs.features)}]})
    snakemake(inputs, folder, "all_pool", "all_triplets")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(inputs.threads, spawn, max_tasks_per_child=1) as pool:
        jobs = {kind: [pool.submit(training, kind, seed, folder, inputs) for seed in SEEDS] for kind in KINDS}
        runs = {kind: _mean([job.result() for job in some]) for kind, some in jobs.items()}
    for name in FIGURES:
        require_within_noise(name, runs["ours"].notes, runs["packed"].notes)
    return summary(runs, "packed") | {"work": f"{len(SEEDS)} seeds, a core each"}


def training(kind: str, seed: int, folder: Path, inputs: Inputs) -> Run:
    import torch

    from benchmarks.peer import Peer
    from lstm_ls.captioning.backends.lstm.backend import LstmBackend
    from lstm_ls.captioning.card import Features
    from lstm_ls.config.files import read_yaml
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.storage.documents import read_document
    from lstm_ls.training.dataset import epoch_batches
    from lstm_ls.training.loop import batch_loss, prepare, rate_at, update
    from lstm_ls.workflow.jobs.train import examples_of, validation_of
    from lstm_ls.workflow.planning.plan import Plan

    os.chdir(folder)
    torch.set_num_threads(1)
    step = Plan(load_config(read_yaml(Path("config.yaml")))).result("publish", "msvd").one("score/train")
    catalog, usable, pool, vocabulary, neighbours, triplets = (need.folder for need in step.needs)
    clips, features = usable / "clips.parquet", pool / "pooled.zarr"
    text, settings = read_document(vocabulary / "vocabulary.json", "vocabulary"), step.settings["settings"]
    lists = neighbours / "lists.zarr", triplets / "triplets.zarr"
    examples = examples_of(clips, features, vocabulary / "sentences.parquet", *lists)
    scorers = {}
    for split in SPLITS:
        if (scorer := validation_of(clips, catalog / "captions.parquet", features, split)) is None:
            raise UserError(f"train_quality needs features of some {split} clips.")
        scorers[split] = scorer

    torch.manual_seed(seed)
    layout = Features((None,), examples.videos.shape[-1:], step.one("pool").settings["settings"])
    model = LstmBackend.new(step.settings["model"], layout, text, examples.videos, examples.sentences)
    network = model.network
    optimiser = prepare(network.to(choose_device(inputs.device)), settings)
    loss_of = (
        partial(Peer(model, examples, is_packed=True)) if kind == "packed" else partial(batch_loss, model)
    )
    order = settings if kind == "ours" else settings.model_copy(update={"captions_per_clip": 1})
    random = np.random.default_rng(seed)
    batches = [rows for _ in range(settings.epochs) for rows in epoch_batches(examples.clips, order, random)]
    started = time.process_time()
    for done, rows in enumerate(batches):
        rate = rate_at(done, len(batches), settings)
        update(network, optimiser, loss_of(examples, rows, settings), rate, settings)
    run = Run(time.process_time() - started, {}, peak_megabytes())
    network.eval()
    for split, scorer in scorers.items():
        run.result |= {name.replace("validation", split): value for name, value in scorer(model).items()}
    print(f"  {kind}, seed {seed}: {run.result}", file=sys.stderr)
    return run


def _mean(runs: list[Run]) -> Run:
    mean = Run(statistics.fmean(run.seconds for run in runs), peak_mb=max(run.peak_mb for run in runs))
    for name in FIGURES:
        mean.notes |= spread(name, [run.result[name] for run in runs])
    return mean
