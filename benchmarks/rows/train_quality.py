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
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.harness import Inputs, Run, require_within_noise, spread, summary
from benchmarks.msvd import project, snakemake
from lstm_ls.captioning.word_limit import word_limit
from lstm_ls.config.load import load_config
from lstm_ls.runtime.cores import peak_megabytes
from lstm_ls.runtime.errors import UserError

if TYPE_CHECKING:
    from lstm_ls.training.run import TrainingRun
    from lstm_ls.training.validation import Validation

KINDS, SEEDS = ("packed", "shuffled", "ours"), (0, 1, 2)
# The validation clips are few. The test clips only confirm: no setting is chosen here.
SPLITS = ("validation", "test")
FIGURES = [f"{split}_{name}" for split in SPLITS for name in ("loss", "cider")]


def measure(inputs: Inputs) -> dict[str, Any]:
    if inputs.features is None:
        raise UserError("train_quality needs --features: a file of MSVD's features, in any imported form.")
    folder = project(inputs, "train_quality", {}, {"features": [{"file": str(inputs.features)}]})
    snakemake(inputs, folder, "all_triplets")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(inputs.threads, spawn, max_tasks_per_child=1) as pool:
        jobs = {kind: [pool.submit(training, kind, seed, folder) for seed in SEEDS] for kind in KINDS}
        runs = {kind: _mean([job.result() for job in some]) for kind, some in jobs.items()}
    for name in FIGURES:
        require_within_noise(name, runs["ours"].notes, runs["packed"].notes)
    return summary(runs, "packed") | {"work": f"{len(SEEDS)} seeds, a core each"}


def open_inputs(folder: Path) -> tuple["TrainingRun", dict[str, "Validation"]]:
    """Return the project's training as its job opens it, and a scorer for each of `SPLITS`."""
    from lstm_ls.config.files import read_yaml
    from lstm_ls.training.validation import Validation
    from lstm_ls.workflow.jobs import NO_FILES, Files, Job
    from lstm_ls.workflow.jobs.clips import clips_of, open_clips, references_of
    from lstm_ls.workflow.jobs.train import training_run
    from lstm_ls.workflow.planning.plan import Plan

    os.chdir(folder)
    plan = Plan(load_config(read_yaml(Path("config.yaml"))))
    job = Job(plan, step := plan.result("publish", "msvd").one("score/train"), None, 1)
    split, imported, vocabulary, lists, triplets = (need.folder for need in step.needs)
    clips, captions = split / "clips.parquet", split / "captions.parquet"
    features, scorers = Files([imported / "features"]), {}
    for name in SPLITS:
        if (rows := clips_of(clips, name)).empty:
            raise UserError(f"train_quality needs features of some {name} clips.")
        references = list(references_of(captions, rows["clip"]).values())
        scorers[name] = Validation(open_clips(job, rows, features, NO_FILES), references)
    run = training_run(
        job,
        **step.settings,
        clips=clips,
        captions=captions,
        features=features,
        words=vocabulary / "vocabulary.json",
        sentences=vocabulary / "sentences.parquet",
        lists=lists / "lists.parquet",
        matrices=triplets / "triplets.zarr",
    )
    return run, scorers


def training(kind: str, seed: int, folder: Path) -> Run:
    import torch

    from benchmarks.peer import Peer
    from lstm_ls.captioning.backends.interface import TrainingData
    from lstm_ls.captioning.backends.loading import create_backend
    from lstm_ls.training.dataset import epoch_batches
    from lstm_ls.training.loop import batch_loss, learning_rate_at, optimiser_step, prepare_training

    torch.set_num_threads(1)
    given, scorers = open_inputs(folder)
    data, settings = given.data, given.settings
    torch.manual_seed(seed)
    card = given.card.model_copy(update={"word_limit": word_limit(given.card.model, data.sentences)})
    backend = create_backend(
        card, TrainingData(data.clips, data.sentences, given.vocabulary), None, given.device
    )
    network, optimiser = backend.network, prepare_training(backend.network, settings)
    peer = Peer(backend, data, settings, is_packed=True) if kind == "packed" else None
    order = settings if kind == "ours" else settings.model_copy(update={"captions_per_clip": 1})
    random = np.random.default_rng(seed)
    batches = [rows for _ in range(settings.epochs) for rows in epoch_batches(data.owners, order, random)]
    started = time.process_time()
    for done, rows in enumerate(batches):
        loss = peer(rows) if peer else batch_loss(backend, data.batch(rows), settings)
        optimiser_step(network, optimiser, loss, learning_rate_at(done, len(batches), settings), settings)
    run = Run(time.process_time() - started, {}, peak_megabytes())
    network.eval()
    for split, scorer in scorers.items():
        run.result |= {name.replace("validation", split): value for name, value in scorer(backend).items()}
    print(f"  {kind}, seed {seed}: {run.result}", file=sys.stderr)
    return run


def _mean(runs: list[Run]) -> Run:
    mean = Run(statistics.fmean(run.seconds for run in runs), peak_mb=max(run.peak_mb for run in runs))
    for name in FIGURES:
        mean.notes |= spread(name, [run.result[name] for run in runs])
    return mean
