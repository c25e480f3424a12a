"""Noticing clips that move to another split when the captions are read again."""

import logging
from contextlib import suppress
from pathlib import Path

import pandas as pd

from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.storage.tables import read_table, write_table

logger = logging.getLogger(__name__)


def warn_of_split_changes(clips: pd.DataFrame, record: Path) -> None:
    """Name the clips whose split is not the one in the file `record`, and write the present splits there."""
    with suppress(UserError, FileNotFoundError):
        both = read_table(record, "clips").merge(clips, on="clip")[["clip", "split_x", "split_y"]]
        if moved := [f"{clip}: {old} to {new}" for clip, old, new in both.to_numpy() if old != new]:
            logger.warning(f"Clips that change their split: {len(moved):,}\n{listing(moved)}")
    write_table(record, "clips", clips[["clip", "split"]])
