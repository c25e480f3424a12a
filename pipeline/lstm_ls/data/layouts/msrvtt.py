"""MSR-VTT: the challenge's two files, or one that joins them."""

import re
from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.formats import read_file
from lstm_ls.data.formats.document import Options
from lstm_ls.data.layouts.roots import find, not_found

FIRST_VALIDATION, FIRST_TEST = 6513, 7010
_PARTS = ("train_val_videodatainfo.json", "test_videodatainfo.json")
_JOINED = ("videodatainfo.json", "MSRVTT_data.json", "MSR_VTT.json")


def files(dataset: Dataset) -> list[Path]:
    parts = {name: find(dataset, name) for name in _PARTS}
    if not all(parts.values()) and (joined := find(dataset, *_JOINED)):
        return [joined]
    some = next(filter(None, parts.values()), None)
    return [path or some.with_name(name) for name, path in parts.items()] if some else []


def read(dataset: Dataset, findings: Findings) -> list[CaptionEntry]:
    paths = files(dataset)
    if not paths:
        raise not_found(dataset, f"{' and '.join(_PARTS)}, or {_JOINED[0]}")
    entries = [entry for path in paths for entry in read_file(path, Options(dataset.encoding), findings)]
    if len({entry.split for entry in entries} - {""}) > 1:
        return entries
    # Some joined copies give no split, or call every clip `train`.
    findings.note(f"{paths[0]} gives no splits, so the standard split is used, based on the clip numbers.")
    return [entry._replace(split=_standard_split(entry.name)) for entry in entries]


def _standard_split(name: str) -> str:
    match = re.fullmatch(r"video([0-9]{1,4})", name)
    if not match:
        return ""
    number = int(match[1])
    return "train" if number < FIRST_VALIDATION else "validation" if number < FIRST_TEST else "test"
