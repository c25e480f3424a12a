"""Parquet tables with a format version."""

from pathlib import Path

import pandas as pd

from lstm_ls.runtime.errors import Damaged
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import check_header, header


def write_table(path: Path, kind: str, table: pd.DataFrame) -> None:
    table = table.copy(deep=False)
    table.attrs = {**header(kind)}  # type: ignore[dict-item]
    with atomic(path) as draft:
        table.to_parquet(draft, index=False)


def read_table(path: Path, kind: str) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except (ValueError, OSError) as error:
        if getattr(error, "errno", None):  # the system's own; Arrow's for a bad footer has no number
            raise
        raise Damaged(path, error) from error
    check_header(table.attrs, kind, path)
    table.attrs = {}
    return table
