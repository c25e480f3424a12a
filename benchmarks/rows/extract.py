"""Video files to stored SigLIP 2 features through the workflow, against the bare float32 forward pass.

The workflow starts from nothing, and its jobs' seconds are given by rule. The bare pass is timed on `SAMPLE`
clips, and scaled.
"""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import (
    Contender,
    Inputs,
    Run,
    apart,
    race,
    require,
    require_within_noise,
    spread,
    summary,
)
from benchmarks.msvd import project, sentences, snakemake
from lstm_ls.config.load import load_config
from lstm_ls.data.inventory import clip_key
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.features import store
from lstm_ls.features.clips import Clip
from lstm_ls.features.pooling import mean_pool
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.storage.atomic import remove
from lstm_ls.storage.digests import file_digest
from lstm_ls.video.files import find_videos
from lstm_ls.workflow.planning.plan import Plan

SIGLIP2: Any = load_config({}).experiments["siglip2"]
CLIPS_A_SHARD = 1970 / Plan(load_config({})).shard_count("msvd")
SAMPLE = 10  # clips that the bare pass is timed on
LEAST_COSINE = 0.99


def measure(inputs: Inputs) -> dict[str, Any]:
    files = link_videos(inputs)
    apart(bare, files[:1], inputs, Run())  # downloads the weights
    contenders: dict[str, Contender] = {
        "ours": partial(workflow, files, "float32"),
        "bare": partial(bare, files),
        "int8": partial(workflow, files, "int8"),
    }
    runs = race(inputs, contenders)
    runs["ours"].operations = runs["int8"].operations = runs["bare"].operations
    ours = runs["ours"].result
    require(
        _cosines(ours[:SAMPLE], runs["bare"].result).min() > 0.9999,
        "the stored features are not the bare ones",
    )
    cosines = _cosines(ours, runs["int8"].result)
    require(cosines.min() >= LEAST_COSINE, f"an int8 clip's cosine is {cosines.min():.4f}")
    reduced = {
        "ratio_to_bare": runs["bare"].seconds / runs["int8"].seconds,
        "least_cosine": float(cosines.min()),
        "mean_cosine": float(cosines.mean()),
    }
    runs["int8"].notes |= reduced
    if inputs.models:
        for name in ("ours", "int8"):
            runs[name].notes |= apart(cider, dict(zip(files, runs[name].result, strict=True)), inputs)
        require_within_noise("cider", runs["ours"].notes, runs["int8"].notes)
    return summary(runs, "bare") | {"work": f"{len(files)} clips"}


def link_videos(inputs: Inputs) -> list[Path]:
    """Link the clips to extract: one training clip, which a run needs, and then the test clips first."""
    index = VideoIndex(find_videos(inputs.msvd))
    train, validation, test = (
        list(filter(None, map(index.find, sentences(inputs, split)["clip"].unique())))
        for split in ("train", "validation", "test")
    )
    remove(folder := inputs.scratch / "videos")
    folder.mkdir()
    for name in [*train[:1], *test, *validation, *train[1:]][: inputs.extracted]:
        (folder / Path(name).name).symlink_to(inputs.msvd / name)
    return sorted(folder.iterdir())


def workflow(files: list[Path], precision: str, inputs: Inputs, run: Run) -> list[np.ndarray]:
    """Return each clip's features. Planning, loading the weights, probing and decoding are all timed."""
    remove(inputs.scratch / precision)
    dataset = {"videos": str(files[0].parent), "shards": math.ceil(len(files) / CLIPS_A_SHARD)}
    folder = project(
        inputs, precision, dataset, {"features": [{"backbone": "siglip2", "precision": precision}]}
    )
    with run.timed():
        snakemake(inputs, folder, "all_extract")
    for mark in folder.glob("work/*/*/*/.*.seconds"):
        rule = mark.parents[1].name
        run.notes[rule] = run.notes.get(rule, 0) + float(mark.read_text())
    keys = [clip_key(file_digest(file), None, None) for file in files]
    stored = {entry.key: entry.rows for entry in store.read_keys(next(folder.glob("cache/features/*")), keys)}
    return [stored[key] for key in keys]


def bare(files: list[Path], inputs: Inputs, run: Run) -> list[np.ndarray]:
    import torch

    from lstm_ls.features.backbones import load_backbone
    from lstm_ls.features.extraction import Extractor
    from lstm_ls.features.pinning import describe, pinned_weights
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.video.decoding import decode
    from lstm_ls.video.requests import Span

    keep_freed_memory(store.SEGMENT_BYTES // 2)  # as the job does
    spec = describe(SIGLIP2.features[0])
    weights, device = pinned_weights(spec), choose_device(inputs.device)
    extractor = Extractor(spec, weights, device)
    frames = (decode(Span(file), spec.sampling, spec.geometry).pixels for file in files[:SAMPLE])
    tensors = [extractor.inputs(torch.tensor(pixels)) for pixels in frames]
    del extractor  # its network has our own layers
    network = load_backbone(spec, weights)[0].eval().to(device)
    with torch.inference_mode():
        network(tensors[0])
        with run.timed(len(files) / len(tensors)):
            features = [network(tensor) for tensor in tensors]
        run.count(lambda: network(tensors[0]), len(files))
    return [rows.cpu().numpy() for rows in features]


def cider(features: dict[Path, np.ndarray], inputs: Inputs) -> dict[str, float]:
    """Return the mean and the deviation of the models' CIDEr, on the test clips that were extracted."""
    from lstm_ls.captioning.captioner import Captioner
    from lstm_ls.captioning.folder import ModelPackage
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.scoring.metrics import score

    references = {
        str(clip): list(some) for clip, some in sentences(inputs, "test").groupby("clip")["caption"]
    }
    by_name = {file.name: rows for file, rows in features.items()}
    index = VideoIndex(list(by_name))
    videos = {clip: by_name[name] for clip in references if (name := index.find(clip))}
    predictions = []
    for folder in inputs.models:
        package = replace(ModelPackage.read(folder), generate=SIGLIP2.generate)
        captioner = Captioner.from_package(package, choose_device(inputs.device), decode_timeout=600)
        (spec,) = package.cards[0].features
        beams = captioner.candidates(Clip({spec.identity: rows}) for rows in videos.values())
        predictions.append({clip: beam[0].caption for clip, beam in zip(videos, beams, strict=True)})
    scores = score(predictions, references, meteor=False).scores
    return spread("cider", [one["cider"] for one in scores]) | {"test_clips": len(videos)}


def _cosines(*sides: list[np.ndarray]) -> np.ndarray:
    """Return, for each clip, the cosine between two sides' pooled features."""
    first, second = (np.stack([mean_pool(rows, SIGLIP2.pool) for rows in side]) for side in sides)
    return np.asarray(
        (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)
    )
