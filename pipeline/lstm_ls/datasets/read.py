"""Read a data set's captions."""

from pathlib import Path

import pandas as pd

from lstm_ls.config.settings import Dataset
from lstm_ls.datasets.catalog import SPLITS, Catalog
from lstm_ls.datasets.locate import caption_files
from lstm_ls.datasets.names import source_of, stem


def read_catalog(dataset: Dataset) -> Catalog:
    files = caption_files(dataset)
    if dataset.layout == "msvd":
        parts = [read_captions(f, files[3]).assign(split=s) for f, s in zip(files, SPLITS, strict=False)]
        rows = pd.concat(parts)
    else:
        rows = pd.read_csv(files[0], dtype=str, keep_default_na=False).assign(alias="")
        rows["clip"] = rows["clip"].map(stem)
    rows = rows.sort_values("clip", kind="stable", ignore_index=True)
    clips = rows.drop_duplicates("clip", ignore_index=True)
    nan = float("nan")
    clips = clips.assign(video=clips["clip"], start=nan, end=nan, source=clips["clip"].map(source_of))
    columns = ["clip", "alias", "video", "start", "end", "source", "split"]
    return Catalog(clips[columns], rows[["clip", "caption"]])


def read_captions(path: Path, mapping: Path | None = None, *, keep_empty: bool = False) -> pd.DataFrame:
    pairs = [line.split() for line in mapping.read_text().splitlines()] if mapping else []
    names, aliases = {key: name for name, key in pairs}, {name: key for name, key in pairs}
    rows = []
    for line in path.read_text(encoding="utf-8").rstrip("\n").split("\n"):
        key, _, caption = line.partition("\t")
        clip = names.get(key, key)
        if caption != "caption" and (caption or keep_empty):
            rows.append((clip, aliases.get(clip, ""), caption))
    return pd.DataFrame(rows, columns=["clip", "alias", "caption"])
