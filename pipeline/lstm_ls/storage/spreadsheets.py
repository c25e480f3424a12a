"""CSV files that spreadsheets open as they were meant."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from lstm_ls.storage.atomic import atomic

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Text that would be taken for a formula gets a leading apostrophe."""
    # With the byte order mark, Excel reads it as UTF-8.
    with (
        atomic(path) as draft,
        draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows([_as_text(cell) for cell in row] for row in rows)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
