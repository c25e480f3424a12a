"""A table's rows and cells. A cell may hold a list, as such or written out as Python or JSON does."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy writes no commas, and Python would join two such strings into one.
_ITEM_END = re.compile(rf"""({_STRING}|[\d.\]])(\s+(?=['"\d\[]))?""")


class Row(NamedTuple):
    where: str
    cells: Sequence[str]


class Listed(str):
    """A cell that holds a real list, from JSON or Parquet, and not the text of one."""

    items: list[Any]

    def __new__(cls, items: list[Any]) -> "Listed":
        made = super().__new__(cls, "[...]")
        made.items = items
        return made


def cell(row: Row, at: int | None) -> str:
    return row.cells[at].strip() if at is not None and at < len(row.cells) else ""


def value(row: Row, at: int | None) -> str | list[Any]:
    """Return a cell's list, with numbers as text, or else its text."""
    if at is None or not (text := cell(row, at)).startswith(("[", "(")):
        return cell(row, at)
    if isinstance(given := row.cells[at], Listed):
        return given.items
    return found if isinstance(found := literal(text), list) else text


def literal(text: str) -> Any:
    """Parse text as JSON or as a Python literal, with numbers as text. Return None if it is neither."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_int=str, parse_float=str)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of backslashes that escape nothing
        found = ast.literal_eval(
            _ITEM_END.sub(lambda end: end[1] + "," * bool(end[2]), text.replace("\xa0", " "))
        )
        return json.loads(json.dumps(found), parse_int=str, parse_float=str)
    return None


def sample(rows: Sequence[Row], at: int) -> list[str | list[Any]]:
    """Return a column's first non-empty values, to tell what it holds."""
    return list(islice(filter(None, (value(row, at) for row in rows)), 50))


def as_list(found: Any) -> list[Any]:
    return found if isinstance(found, list) else [found]


def width(row: Row) -> int:
    """Return the number of a row's cells, up to the last that is not blank."""
    count = len(row.cells)
    while count and not row.cells[count - 1].strip():
        count -= 1
    return count
