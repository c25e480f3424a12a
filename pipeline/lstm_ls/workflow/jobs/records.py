"""What is kept of a finished run: its seeds' captions, its config, and where it came from."""

import os
import shlex
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import yaml

from lstm_ls.captioning.card import Card
from lstm_ls.config.files import workflow_folder
from lstm_ls.config.saved import settings_to_repeat
from lstm_ls.features.spec import backbones_among
from lstm_ls.report import history
from lstm_ls.runtime.commit import commit_of
from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.clip_table import write_clip_table
from lstm_ls.storage.arrays import read_arrays
from lstm_ls.storage.atomic import atomic, write_text
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document, write_json
from lstm_ls.storage.tables import read_table
from lstm_ls.training.curves import curves
from lstm_ls.workflow.execution.locks import PARENT
from lstm_ls.workflow.jobs import Files, Job
from lstm_ls.workflow.jobs.clips import references_of
from lstm_ls.workflow.jobs.files import seed_captions
from lstm_ls.workflow.planning.changes import remembered_digests
from lstm_ls.workflow.planning.plan import COMMAND
from lstm_ls.workflow.planning.steps import Step, results_folder

References = Mapping[str, list[str]]


def write_seeds(
    folder: Path, by_seed: Mapping[int, Mapping[str, str]], clip_scores: Path, references: References
) -> None:
    parts = read_arrays(clip_scores, "clip_scores")["parts"]
    for (seed, captions), own in zip(by_seed.items(), parts, strict=True):
        results = [{"image_id": clip, "caption": caption} for clip, caption in captions.items()]
        write_json(history.seed_folder(folder, seed) / history.PREDICTIONS, results)
        write_clip_table(history.seed_folder(folder, seed) / history.CLIPS, captions, own, references)


def keep_run(
    job: Job,
    metrics: Mapping[str, Any],
    data: Mapping[str, str],
    scores: Path,
    clip_scores: Path,
    predictions: Files,
    captions: Path,
) -> Path:
    """Its folder in the history. Two jobs may write it at once, with the same files."""
    dataset, name = job.step.dataset, metrics["experiment"]
    by_seed = seed_captions(job.step.one("score"), predictions)
    folder = history.history_folder(dataset) / f"{name}@{digest([metrics, data, by_seed], 8)}"
    references = references_of(captions, next(iter(by_seed.values())))
    write_seeds(folder, by_seed, clip_scores, references)
    write_document(folder / history.REFERENCES, "references", {"references": references})
    try:  # a setting that is put back does not make a new run
        origin = read_document(folder / history.ORIGIN, "origin")
    except UserError:
        origin = {"date": history.date_of(scores), "command": _command(), **_release(), "data": data}
        write_document(folder / history.ORIGIN, "origin", origin)
    target = results_folder(dataset, name) / history.METRICS
    about = {"repeat": f"lstm-ls run {target} --configfile {folder / history.CONFIG}", **origin}
    comments = "".join(f"# {line}\n" for line in _yaml(about).splitlines())
    write_text(folder / history.CONFIG, f"{comments}\n{_yaml(settings_to_repeat(job.config, dataset, name))}")
    # Last, since a run is listed by this file.
    write_document(folder / history.METRICS, "metrics", {"run": folder.name, **metrics})
    return folder


def keep_curves(folder: Path, histories: Files) -> None:
    for training in (read_document(file, "training") for file in histories):
        with TemporaryDirectory() as scratch:
            with curves(Path(scratch, "curves")) as add:
                for record in training["epochs"]:
                    add(record)
            # Under one name, so that publishing it again draws no second curve.
            with atomic(history.seed_folder(folder, training["seed"]) / "events.out.tfevents") as draft:
                shutil.copyfile(next(Path(scratch, "curves").iterdir()), draft)


def data_digests(result: Step, table: Path, captions: Path, cards: Iterable[Card]) -> dict[str, str]:
    """Of contents, so that they are the same wherever the data lies."""
    clips, texts = read_table(table, "clips"), read_table(captions, "captions")
    found = {
        "captions": digest(texts[["clip", "caption"]].to_numpy().tolist(), 64),
        "splits": digest(clips[["clip", "split"]].to_numpy().tolist(), 64),
    }
    if result.all("score/usable/check"):  # a clip's key is then a hash of its video
        found["videos"] = digest(clips["key"].tolist(), 64)
    found |= {
        f"weights of {one.backbone}": one.sha256 for card in cards for one in backbones_among(card.features)
    }
    watched = {step.watch for step in result.before if step.watch and step.stage != "weights"}
    return found | {str(path): _content_digest(path) for path in sorted(watched)}


def _content_digest(path: Path) -> str:
    with remembered_digests(path) as sha256:
        if not path.is_dir():
            return sha256(path)
        files = filter(Path.is_file, path.rglob("[!.]*"))
        return digest({file.relative_to(path).as_posix(): sha256(file) for file in files}, 64)


def _command() -> str | None:
    """As it was typed: `lstm-ls run`, or Snakemake's own, which a container may hide."""
    with suppress(KeyError, psutil.Error):
        return os.environ.get(COMMAND) or shlex.join(psutil.Process(int(os.environ[PARENT])).cmdline())
    return None


def _release() -> dict[str, str | None]:
    stamp = workflow_folder() / "commit"  # of the checkout that a wheel was built from
    commit = stamp.read_text() if stamp.exists() else commit_of(workflow_folder())
    return {"version": version("lstm-ls"), "commit": commit}


def _yaml(settings: Mapping[str, Any]) -> str:
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=1000)
