"""The fine-tuned models that passed their evaluation, numbered in results/<dataset>/reviewed/models/."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lstm_ls.collection.decisions import Decision, reviewed_folder
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import read_document, write_document

RECORD, REVERTED = "version.json", "reverted"


class Version(NamedTuple):
    folder: Path  # a model folder, with the record of how it came about
    base: str  # identifies the model that its training started from
    trained_on: frozenset[str]  # the `example_digest` of each of its training decisions
    evaluation: dict[str, Any]

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def is_reverted(self) -> bool:
        return (self.folder / REVERTED).exists()

    def revert(self) -> None:
        (self.folder / REVERTED).touch()


def example_digest(decision: Decision) -> str:
    """Return a hash of a decision as a training example. Its id will not do: a restored backup reuses ids."""
    return digest([decision.scene_id, decision.caption])


def versions_folder(reviews: Path) -> Path:
    return reviewed_folder(reviews) / "models"


def reverted_numbers(reviews: Path) -> list[str]:
    return sorted(file.parent.name for file in versions_folder(reviews).glob(f"[0-9]*/{REVERTED}"))


def read_versions(reviews: Path) -> list[Version]:
    """Return the versions, the oldest first. A damaged one is skipped, so its decisions are tested again."""
    found = []
    for folder in _numbered(reviews):
        with suppress(UserError):
            record = read_document(folder / RECORD, "version")
            found.append(Version(folder, record["base"], frozenset(record["learnt"]), record["verdict"]))
    return found


def add_version(
    reviews: Path, model: Path, base: str, trained_on: Iterable[Decision], evaluation: Mapping[str, Any]
) -> Version:
    with atomic(versions_folder(reviews) / str(last_number(reviews) + 1)) as draft:
        shutil.copytree(model, draft)
        record = {"base": base, "learnt": sorted(map(example_digest, trained_on)), "verdict": evaluation}
        write_document(draft / RECORD, "version", record)
    return read_versions(reviews)[-1]


def last_number(reviews: Path) -> int:
    return max((int(folder.name) for folder in _numbered(reviews)), default=0)


def _numbered(reviews: Path) -> Sequence[Path]:
    folders = (folder for folder in versions_folder(reviews).glob("*") if folder.name.isdecimal())
    return sorted(folders, key=lambda folder: int(folder.name))
