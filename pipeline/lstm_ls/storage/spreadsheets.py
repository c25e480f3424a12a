"""CSV files that spreadsheets open as they were meant."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from lstm_ls.storage.atomic import atomic

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# A spreadsheet that splits at semicolons also begins a cell after each, even between quotation marks.
_FIRST, _LATER = (re.compile(rf"({where})(?='*[-=+@\t\r])") for where in ("^", "^|;"))
_ESCAPED = re.compile(r"(^|;)'(?='*[-=+@])")


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file. Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    # With the byte order mark, Excel reads it as UTF-8.
    with (
        atomic(path) as draft,
        draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        plain, quoting = csv.writer(file), csv.writer(file, quoting=csv.QUOTE_ALL)
        for row in rows:
            # Quotation marks that open a line hold for any separator, so a path there stays as it is.
            cells = [
                (_LATER if at else _FIRST).sub(r"\1'", cell) if isinstance(cell, str) else cell
                for at, cell in enumerate(row)
            ]
            (quoting if re.search("[;\t]", "".join(map(str, cells))) else plain).writerow(cells)


def unescaped(text: str) -> str:
    """Return a cell without the apostrophes that `write_csv` adds."""
    return _ESCAPED.sub(r"\1", text) if "'" in text else text
