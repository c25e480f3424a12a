"""The built-in data set: one table beside a folder of videos."""

from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.formats import read_file
from lstm_ls.data.formats.document import Options
from lstm_ls.data.layouts.roots import root_of


def files(dataset: Dataset) -> list[Path]:
    return [root_of(dataset) / "captions.csv"]


def read(dataset: Dataset, findings: Findings) -> list[CaptionEntry]:
    return read_file(files(dataset)[0], Options(), findings)
