"""Find a data set's files under its root, where an archive may have added a folder or two."""

from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.formats import read_file
from lstm_ls.data.formats.document import Options
from lstm_ls.data.splits import split_in_title
from lstm_ls.runtime.errors import UserError


def root_of(dataset: Dataset) -> Path:
    assert dataset.root is not None, "the settings give every known layout a root"
    return dataset.root


def find(dataset: Dataset, *names: str) -> Path | None:
    """Return the shallowest file with one of these names or paths, at most two folders down."""
    for depth in range(3):
        for name in names:
            try:
                found = sorted(path for path in root_of(dataset).glob("*/" * depth + name) if path.is_file())
            except OSError:
                continue
            if found:
                return found[0]
    return None


def read_splits(paths: list[Path], dataset: Dataset, findings: Findings) -> list[CaptionEntry]:
    """Read caption files, each in the split that its name gives."""
    options = Options(dataset.encoding)
    return [
        entry for path in paths for entry in read_file(path, options, findings, split_in_title(path.stem))
    ]


def not_found(dataset: Dataset, expected: str) -> UserError:
    root = root_of(dataset)
    state = "holds no captions in" if root.is_dir() else "is not a folder. It should have"
    return UserError(
        f"{root} {state} the {dataset.layout} layout: {expected}. Put them there, or set `root`."
    )
