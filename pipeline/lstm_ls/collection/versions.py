"""The models that reviews have taught and that proved better, kept in results/<dataset>/reviewed/models/."""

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
    learnt: frozenset[str]  # the `lesson` of each decision that it was trained on
    verdict: dict[str, Any]

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def is_reverted(self) -> bool:
        return (self.folder / REVERTED).exists()

    def revert(self) -> None:
        (self.folder / REVERTED).touch()


def lesson(decision: Decision) -> str:
    """Identifies what a decision teaches. Its id would not: a restored backup uses ids again."""
    return digest([decision.place, decision.caption])


def versions_folder(reviews: Path) -> Path:
    return reviewed_folder(reviews) / "models"


def reverted_numbers(reviews: Path) -> list[str]:
    return sorted(file.parent.name for file in versions_folder(reviews).glob(f"[0-9]*/{REVERTED}"))


def read_versions(reviews: Path) -> list[Version]:
    """The oldest first. One whose record is damaged is passed over, so its decisions are judged again."""
    found = []
    for folder in _numbered(reviews):
        with suppress(UserError):
            record = read_document(folder / RECORD, "version")
            found.append(Version(folder, record["base"], frozenset(record["learnt"]), record["verdict"]))
    return found


def add_version(
    reviews: Path, model: Path, base: str, learnt: Iterable[Decision], verdict: Mapping[str, Any]
) -> Version:
    with atomic(versions_folder(reviews) / str(last_number(reviews) + 1)) as draft:
        shutil.copytree(model, draft)
        record = {"base": base, "learnt": sorted(map(lesson, learnt)), "verdict": verdict}
        write_document(draft / RECORD, "version", record)
    return read_versions(reviews)[-1]


def last_number(reviews: Path) -> int:
    return max((int(folder.name) for folder in _numbered(reviews)), default=0)


def _numbered(reviews: Path) -> Sequence[Path]:
    folders = (folder for folder in versions_folder(reviews).glob("*") if folder.name.isdecimal())
    return sorted(folders, key=lambda folder: int(folder.name))
