"""What only the workflow knows of a finished run: its steps' captions, its command, and the files it read."""

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from lstm_ls.config.files import workflow_folder
from lstm_ls.report.history import date_of
from lstm_ls.report.history_entry import ScoredSeeds
from lstm_ls.runtime.commit import commit_of
from lstm_ls.storage.arrays import read_arrays
from lstm_ls.storage.digests import digest
from lstm_ls.workflow.execution.locks import PARENT
from lstm_ls.workflow.jobs import Files
from lstm_ls.workflow.jobs.clips import references_of
from lstm_ls.workflow.jobs.files import seed_captions
from lstm_ls.workflow.planning.changes import remembered_digests
from lstm_ls.workflow.planning.plan import COMMAND
from lstm_ls.workflow.planning.steps import Step


def read_seeds(score: Step, predictions: Files, clip_scores: Path, captions: Path) -> ScoredSeeds:
    """Return each seed's captions behind a `score` step, with their statistics and references."""
    by_seed = seed_captions(score, predictions)
    references = references_of(captions, next(iter(by_seed.values())))
    return ScoredSeeds(by_seed, read_arrays(clip_scores, "clip_scores")["parts"], references)


def origin_of(result: Step, scores: Path, data: Mapping[str, str]) -> dict[str, Any]:
    """Return a run's origin.json. To the hashes in `data` it adds those of the user's other files."""
    watched = {
        step.watch for step in result.before if step.watch and step.stage not in ("weights", "base_model")
    }
    return {
        "date": date_of(scores),
        "command": _command(),
        **software(),
        "data": {**data, **{str(path): _content_digest(path) for path in sorted(watched)}},
    }


def software() -> dict[str, str | None]:
    """Return the version and the commit of the lstm-ls that is running."""
    stamp = workflow_folder() / "commit"  # of the checkout that a wheel was built from
    commit = stamp.read_text() if stamp.exists() else commit_of(workflow_folder())
    return {"version": version("lstm-ls"), "commit": commit}


def _content_digest(path: Path) -> str:
    sha256 = remembered_digests(path)
    if not path.is_dir():
        return sha256(path)
    files = filter(Path.is_file, path.rglob("[!.]*"))
    return digest({file.relative_to(path).as_posix(): sha256(file) for file in files}, 64)


def _command() -> str | None:
    """Return the command as it was typed: `lstm-ls run`, or Snakemake's own, which a container may hide."""
    with suppress(KeyError, psutil.Error):
        return os.environ.get(COMMAND) or shlex.join(psutil.Process(int(os.environ[PARENT])).cmdline())
    return None
