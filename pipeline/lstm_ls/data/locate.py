"""List the files that hold a data set's captions. The Snakefile imports this, so it loads no pandas."""

from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.layouts import LAYOUTS


def caption_files(dataset: Dataset) -> list[Path]:
    """Return every existing file whose content `read_catalog` depends on.

    A custom data set's catalog also depends on the names of its videos, and on which are copies or twins.
    """
    return [path for path in LAYOUTS[dataset.layout].files(dataset) if path.is_file()]
