"""The files under results/: noticing damage to them, and replacing them without losing a person's work.

The job runner records a checksum of every file that a publishing job writes, beside its selection file.
Planning reruns the job when one no longer matches. The rules mark their outputs with Snakemake's `update`,
so the old files are still there when the job starts, and come back if it fails.
"""

import json
import logging
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from lstm_ls.captioning.card import CARD
from lstm_ls.captioning.folder import BACKBONES
from lstm_ls.collection.search import INDEX, RECORD
from lstm_ls.collection.table import TABLE, open_table
from lstm_ls.report.history import METRICS, history_folder
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.storage.atomic import atomic, remove, write_text
from lstm_ls.storage.digests import digest, file_digest
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.planning.changes import record_path, remembered_digests
from lstm_ls.workflow.planning.steps import Step, results_folder

logger = logging.getLogger(__name__)

REPLACED = "replaced"  # in a data set's results: copies of edited files, in a folder for each time
NEVER_EDITED = (".safetensors", ".faiss", ".npy", ".sqlite", ".html")
REPORT, REPORTED_STAGES = "report.html", ("publish", "tabulate")


class Checksums(NamedTuple):
    """The checksums of a step's published files, by path below its folder."""

    files: dict[str, str]
    cards: dict[str, str]  # of each model card without its `generate` settings, which a user may change

    def is_same_run(self, other: "Checksums") -> bool:
        """Return whether the files are equal. Cards are left out, as they change when a project is moved."""
        names = {*self.files, *other.files} - self.cards.keys()
        return all(self.files.get(name) == other.files.get(name) for name in names)


def is_intact(step: Step) -> bool:
    """Return whether every file that the step published is as it was written. With no checksums, none is."""
    if (recorded := _recorded(step)) is None:
        return False
    try:
        sha256 = remembered_digests(step.folder)
        return all(
            sha256(step.folder / name) == value
            or (name in recorded.cards and _card_digest(step.folder / name) == recorded.cards[name])
            for name, value in recorded.files.items()
        )
    except (OSError, UserError):
        return False


@contextmanager
def replacing(step: Step, outputs: Collection[Path]) -> Iterator[None]:
    """Surround the job that writes these outputs under results/, and record their checksums after it."""
    before = _recorded(step)
    # publish_captions itself keeps the edits to captions.csv. Nobody edits an index or a verdict.
    is_edited = step.stage != "publish_captions" and (before or step.stage in REPORTED_STAGES)
    edited = list(_edited(step, outputs, before)) if is_edited else []
    with _keeping_copies(step, edited), _keeping_backbones(outputs):
        for output in outputs if step.stage in REPORTED_STAGES else ():
            remove(output)  # so that a kill cannot leave the files of two runs
        yield
    files = _files(step, [*outputs, *_history_entry(step)])
    sha256 = remembered_digests(step.folder)
    after = Checksums(
        {name: sha256(file) for name, file in files.items()},
        {name: _card_digest(file) for name, file in files.items() if file.name == CARD},
    )
    if step.stage in REPORTED_STAGES and not (before and before.is_same_run(after)):
        # A report's job waits for this one, so the page that is here describes the files that were replaced.
        remove(step.folder / REPORT)
    write_text(_checksum_file(step), json.dumps(after._asdict()))


def remove_outdated_index(dataset: str) -> None:
    """Remove a search index that was made from other videos or scenes than the table beside it."""
    folder = results_folder(dataset)
    with suppress(UserError), open_table(folder / TABLE) as table:
        record = read_document(folder / INDEX / RECORD, "index")
        if any(record[name] != table.facts[name] for name in ("videos", "scenes")):
            remove(folder / INDEX)


def _history_entry(step: Step) -> list[Path]:
    """Return the scores and captions that a `publish` job has also put in the history."""
    if step.stage != "publish":
        return []
    folder = history_folder(step.dataset) / read_document(step.folder / METRICS, "metrics")["run"]
    return [*folder.rglob("[!.]*.json"), *folder.rglob("[!.]*.csv")]


def _edited(step: Step, outputs: Collection[Path], before: Checksums | None) -> Iterator[Path]:
    """Yield the text files that have changed since the last job. With no checksums, that may be any."""
    for name, file in _files(step, outputs).items():
        if file.suffix not in NEVER_EDITED and (not before or before.files.get(name) != file_digest(file)):
            yield file


@contextmanager
def _keeping_copies(step: Step, files: Collection[Path]) -> Iterator[None]:
    """Copy the files aside. A copy stays only if the new file differs from it."""
    results = results_folder(step.dataset)
    folder = results / REPLACED / f"{datetime.now().astimezone():%Y-%m-%d-%H%M%S}"
    copies = {file: folder / file.relative_to(results) for file in files}
    for file, copy in copies.items():
        with atomic(copy) as draft:
            shutil.copyfile(file, draft)
    yield
    for file, copy in copies.items():
        if file.is_file() and file_digest(file) == file_digest(copy):
            copy.unlink()
            with suppress(OSError):  # up to the first folder that is not empty
                for parent in copy.parents:
                    parent.rmdir()
    if kept := [str(copy) for copy in copies.values() if copy.exists()]:
        logger.warning(
            "This run replaced results that you may have edited. Copies of the old files are kept:\n%s",
            listing(kept),
        )


@contextmanager
def _keeping_backbones(outputs: Collection[Path]) -> Iterator[None]:
    """Move each folder's backbones aside, and into the new folder. After a kill, the next job does that."""
    folders = {output / BACKBONES: output.with_name(f".{output.name}.{BACKBONES}") for output in outputs}
    for inside, aside in folders.items():
        if inside.exists():
            remove(aside)
            inside.rename(aside)
    yield
    for inside, aside in folders.items():
        if aside.exists():
            remove(inside)
            aside.rename(inside)


def _files(step: Step, outputs: Collection[Path]) -> dict[str, Path]:
    """Return these outputs' files, by path below the step's folder, without backbones and hidden files."""
    return {
        Path(os.path.relpath(file, step.folder)).as_posix(): file
        for output in outputs
        for file in (output, *sorted(output.rglob("[!.]*")))
        if file.is_file() and not file.is_relative_to(output / BACKBONES)
    }


def _card_digest(card: Path) -> str:
    return digest(read_document(card, "model") | {"generate": None}, 64)


def _checksum_file(step: Step) -> Path:
    return record_path(step, None).with_suffix(".checksums.json")


def _recorded(step: Step) -> Checksums | None:
    try:
        return Checksums(**json.loads(_checksum_file(step).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
