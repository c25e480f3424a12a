"""How `runs` and `compare` print their tables."""

import argparse
import json
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from lstm_ls.runtime.errors import visible

WIDTH = 79


def add_format_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=["text", "json"], default="text", help="print text (the default) or JSON"
    )


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1, ensure_ascii=False).encode(errors="backslashreplace").decode())


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a table's lines, with the first column aligned to the left and the others to the right."""
    cells = [list(map(visible, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in cells]


def wrapped(text: str, indent: int = 0) -> str:
    lines = textwrap.wrap(visible(text), WIDTH - indent - 2, break_long_words=False, break_on_hyphens=False)
    return textwrap.indent("\n  ".join(lines), " " * indent)


def assignments(likeness: str, changes: Mapping[str, Any], indent: int) -> str:
    """Format a `Run.changes_from` as wrapped text, such as "as A, but train.epochs=3"."""
    words = [f"{name}={_value(value)}" for name, value in changes.items() if name != "data"]
    words += [f"other contents of {name}" for name in changes.get("data", ())]
    return wrapped(f"{likeness}, " + (f"but {', '.join(words)}" if words else "with its settings"), indent)


def _value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
