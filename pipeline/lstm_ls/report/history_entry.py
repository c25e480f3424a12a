"""Writing a finished run's folder in the history: its seeds' captions, its config and its origin."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml

from lstm_ls.features.spec import BackboneSpec
from lstm_ls.report import history
from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.clip_table import write_clip_table
from lstm_ls.storage.atomic import atomic, write_text
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document, write_json
from lstm_ls.training.curves import curves


class ScoredSeeds(NamedTuple):
    captions: Mapping[int, Mapping[str, str]]  # by seed and clip
    statistics: np.ndarray  # (seeds, clips, columns), in the order of `captions`
    references: Mapping[str, list[str]]


def write_seeds(folder: Path, seeds: ScoredSeeds) -> None:
    """Write the references, and a folder for each seed with its predictions and its table of clips."""
    write_document(folder / history.REFERENCES, "references", {"references": seeds.references})
    for (seed, captions), own in zip(seeds.captions.items(), seeds.statistics, strict=True):
        results = [{"image_id": clip, "caption": caption} for clip, caption in captions.items()]
        write_json(history.seed_folder(folder, seed) / history.PREDICTIONS, results)
        write_clip_table(history.seed_folder(folder, seed) / history.CLIPS, captions, own, seeds.references)


def add_run(
    metrics: Mapping[str, Any],
    seeds: ScoredSeeds,
    origin: Mapping[str, Any],
    config: Mapping[str, Any],
    target: Path,
) -> Path:
    """Write a run's folder in the history, and return it. Running `target` with `config` repeats the run.

    The folder is named by its contents, so two processes may write it at once.
    """
    name = f"{metrics['experiment']}@{digest([metrics, origin['data'], seeds.captions], 8)}"
    folder = history.history_folder(metrics["dataset"]) / name
    write_seeds(folder, seeds)
    try:  # a setting that is put back does not make a new run
        origin = read_document(folder / history.ORIGIN, "origin")
    except UserError:
        write_document(folder / history.ORIGIN, "origin", origin)
    about = {"repeat": f"lstm-ls run {target} --configfile {folder / history.CONFIG}", **origin}
    comments = "".join(f"# {line}\n" for line in _yaml(about).splitlines())
    write_text(folder / history.CONFIG, f"{comments}\n{_yaml(config)}")
    # Last, since a run is listed by this file.
    write_document(folder / history.METRICS, "metrics", {"run": name, **metrics})
    return folder


def add_curves(folder: Path, training: Mapping[str, Any]) -> None:
    """Write a training's curves to its seed's folder in a run's `folder`, as a TensorBoard event file."""
    with TemporaryDirectory() as scratch:
        with curves(Path(scratch, "curves")) as add:
            for record in training["epochs"]:
                add(record)
        # Under one name, so that publishing it again draws no second curve.
        with atomic(history.seed_folder(folder, training["seed"]) / "events.out.tfevents") as draft:
            shutil.copyfile(next(Path(scratch, "curves").iterdir()), draft)


def data_digests(
    clips: pd.DataFrame, captions: pd.DataFrame, backbones: Iterable[BackboneSpec], *, reads_videos: bool
) -> dict[str, str]:
    """Return hashes of a run's captions, splits, videos and weights. They are the same wherever those lie."""
    found = {
        "captions": digest(captions[["clip", "caption"]].to_numpy().tolist(), 64),
        "splits": digest(clips[["clip", "split"]].to_numpy().tolist(), 64),
    }
    if reads_videos:  # a clip's key is then a hash of its video
        found["videos"] = digest(clips["key"].tolist(), 64)
    return found | {f"weights of {one.backbone}": one.sha256 for one in backbones}


def _yaml(settings: Mapping[str, Any]) -> str:
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=1000)
