"""What has changed since a job ran, where its files' times cannot tell.

Snakemake asks whether an input is newer than an output, which an older copy of a file defeats. So a job
records a signature of what it read, and planning compares that with today's. Only jobs write these records,
so a dry run or a refused one changes nothing.
"""

import json
import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from lstm_ls.captioning.folder import is_damaged
from lstm_ls.storage.atomic import write_text
from lstm_ls.storage.digests import digest, file_digest
from lstm_ls.storage.remembered import remembering_digests
from lstm_ls.workflow.planning.steps import LAUNCHES, STAGES, WORK, Step

PACKAGE = Path(__file__).resolve().parents[2]
SEAL = ".ranker.sha256"
LONG_AGO = 400_000_000  # 1982: every file system can store it


def files_signature(paths: Iterable[Path]) -> str:
    """Return a hash of the names and bytes of files, and of the files in folders, except hidden ones."""
    files = [file for path in paths for file in (sorted(path.rglob("[!.]*")) if path.is_dir() else [path])]
    files = [file for file in files if file.is_file() and os.access(file, os.R_OK)]
    sha256 = remembered_digests(files[0].parent if files else Path())
    return digest([(str(file), sha256(file)) for file in files])


def mark(step: Step, shard: str | None, kind: str) -> Path:
    """Return the path of a hidden note on one job, beside its outputs. Without shards, any stem matches."""
    usual = step.folder / f".{shard or step.stage}.{kind}"
    return usual if shard else next(step.folder.glob(f".*.{kind}"), usual)


def record_path(step: Step, shard: str | None) -> Path:
    """Return the file that holds a job's signature.

    A target under results/ has the same path for every choice of steps, so its record is a selection file.
    """
    if step.stage in STAGES:
        return mark(step, shard, "seen")
    if study := step.settings.get("study"):
        name = f"studies/{study}/{step.stage}"
    elif experiment := step.settings.get("experiment"):
        name = f"runs/{experiment}" + ("" if step.stage == "publish" else f"/{step.stage}")
    else:
        name = {"publish": "experiment", "publish_captions": "captions"}.get(step.stage, step.stage)
    return WORK / step.dataset / "selected" / f"{name}.txt"


def record(step: Step, shard: str | None, signature: str) -> None:
    write_text(path := record_path(step, shard), signature)
    os.utime(path, (LONG_AGO, LONG_AGO))  # a selection file is an input, and is written after the outputs


def recorded(step: Step, shard: str | None) -> str | None:
    path = record_path(step, shard)
    return path.read_text().partition("\n")[0] if path.exists() else None


def redo(file: Path) -> None:
    """Have the next run make this output again.

    If it were deleted at once, a retry of the job that reads it would miss it, and hide the first error.
    """
    file.with_name(f".{file.stem}.redo").touch()


def is_damaged_model(folder: Path) -> bool:
    """Return whether a model folder is damaged, reading only the files that have changed."""
    sha256 = remembered_digests(folder)
    return is_damaged(folder, sha256)


def seal(file: Path) -> None:
    """Record a reranker's or a probe's checksum, which no card holds until the model is published."""
    write_text(file.with_name(SEAL), file_digest(file))


def has_broken_seal(file: Path) -> bool:
    sealed = file.with_name(SEAL)
    sha256 = remembered_digests(file.parent)
    return file.exists() and (not sealed.exists() or sha256(file) != sealed.read_text())


def remembered_digests(folder: Path) -> Callable[[Path], str]:
    """Return a `file_digest` by which the project reads a file of this folder once for each state of it."""
    return remembering_digests(LAUNCHES, folder)


@cache
def source_digests(stage: str) -> dict[str, str]:
    files = (file for pattern in STAGES[stage].code for file in sorted(PACKAGE.glob(pattern)))
    return {file.relative_to(PACKAGE).as_posix(): file_digest(file)[:12] for file in files}


def edited_source(step: Step, shard: str | None) -> list[str]:
    """Return the stage's source files that differ from those that the job ran."""
    try:
        then = json.loads(mark(step, shard, "code").read_bytes())
    except (OSError, ValueError):
        return []
    return [name for name, now in source_digests(step.stage).items() if then.get(name, now) != now]
