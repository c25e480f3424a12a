"""Find a table's header, or infer its columns where it has none."""

import re
from collections.abc import Iterable
from itertools import islice

from lstm_ls.config.datasets import Columns
from lstm_ls.data import limits
from lstm_ls.data.columns import USUAL, candidates, is_header
from lstm_ls.data.formats.cells import Row, cell, width
from lstm_ls.data.formats.document import is_comment
from lstm_ls.data.names import without_suffix

_WORDS = re.compile("[^!-~]")  # a space, or a script that may do without
_NUMBER = re.compile(r"\d[\d:.,]*")


def header_position(rows: Iterable[Row], columns: Columns) -> int | None:
    """Return the index of the header row, or None.

    The search goes past the limit on title rows, so that a late header is reported, not read as a caption.
    """
    first = islice(rows, 5 * limits.TITLE_ROWS)
    return next((at for at, row in enumerate(first) if is_header(row.cells[:1000], columns)), None)


def implied_header(rows: list[Row]) -> list[str] | None:
    """Return the header that a headerless table's cells imply, or None.

    Two forms are known: a name, two times and a caption, as `lstm-ls caption` writes; and a file, a caption
    and a number.
    """
    first = [row for row in rows[:200] if not is_comment(row.cells[0])]

    def are_numbers(*places: int) -> bool:
        return bool(first) and all(_NUMBER.fullmatch(cell(row, at)) for row in first for at in places)

    if are_numbers(1, 2) and max(map(width, first)) == 4 and not are_numbers(3):
        return ["clip", "start", "end", "caption"]
    if are_numbers(2) and all(
        width(row) == 3 and has_id(row) and _WORDS.search(cell(row, 1)) for row in first
    ):
        return ["clip", "caption", "number"]
    return None


def is_bare(rows: list[Row], columns: Columns) -> bool:
    """Whether every row is a name and a caption, including the first, which is then no header."""
    some = [row for row in rows[:200] if not is_comment(row.cells[0])]
    if not some or any(columns.model_dump().values()) or sum(width(row) > 2 for row in some) * 2 > len(some):
        return False
    pairs = [row for row in some if width(row) >= 2] or some
    first, others = pairs[0], pairs[1:]
    if width(first) > 2 and " " not in cell(first, 1):
        return False
    if any(candidates(first.cells, role, columns) for role in USUAL if role != "caption"):
        return False

    def spaced(at: int) -> int:
        return sum(" " in cell(row, at) for row in pairs)

    if spaced(0) > spaced(1) and not all(map(has_id, pairs)):
        return False
    if has_id(first) or not others:
        return True
    return not all(map(has_id, others)) and (" " in cell(first, 1) or spaced(1) * 2 < len(others))


def has_id(row: Row) -> bool:
    name = cell(row, 0)
    return bool(re.search(r"\d", name)) or without_suffix(name) != name
