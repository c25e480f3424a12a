"""LSMDC: one file of annotations for each split."""

from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.layouts.roots import find, not_found, read_splits


def files(dataset: Dataset) -> list[Path]:
    # The 2019 challenge gave the same files out with this ending.
    for ending in ("", "_someone"):
        names = [f"LSMDC16_annos_{part}{ending}.csv" for part in ("training", "val", "test")]
        if found := find(dataset, *names):
            return [found.with_name(name) for name in names]
    return []


def read(dataset: Dataset, findings: Findings) -> list[CaptionEntry]:
    paths = files(dataset)
    if not paths:
        raise not_found(dataset, "LSMDC16_annos_{training,val,test}.csv")
    return read_splits(paths, dataset, findings)
