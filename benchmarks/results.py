"""results/benchmarks.json: each row's figures, and those of each of its rounds as soon as that ends."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lstm_ls.storage.documents import write_json

RESULTS = Path("results/benchmarks.json")


def begin_row(row: str) -> None:
    """Forget a row's earlier figures, and keep the other rows'."""
    write_json(RESULTS, _read() | {row: {"rounds": []}})


def add_round(row: str, figures: Mapping[str, Any]) -> None:
    (results := _read())[row]["rounds"].append(figures)
    write_json(RESULTS, results)


def end_row(row: str, figures: Mapping[str, Any]) -> None:
    results = _read()
    write_json(RESULTS, results | {row: {**figures, **results[row]}})


def _read() -> dict[str, Any]:
    return dict(json.loads(RESULTS.read_bytes())) if RESULTS.exists() else {}
