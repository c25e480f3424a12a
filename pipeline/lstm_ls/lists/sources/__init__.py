"""The sources of ranked lists. Each is a function from `ListInputs` to `RankedSentence`s.

config/registry.py lists them. One that uses FAISS must not use the model: no process may load both.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pkgutil import resolve_name

import pandas as pd

from lstm_ls.config.registry import LIST_SOURCES
from lstm_ls.config.settings import Device, Lists
from lstm_ls.lists.table import lists_table


@dataclass(frozen=True)
class ListInputs:
    """All that a source may read."""

    settings: Lists
    clips: pd.DataFrame  # the training clips: `clip`, and the other columns of their data set
    captions: pd.DataFrame  # `clip`, `caption` and `words` of the training captions, also those with no video
    # For a source that `needs_model`: yields the warmed-up model's `settings.k` best captions for each clip.
    generate: Callable[[], Iterable[list[str]]]
    device: Device = "cpu"
    threads: int = 1


def make_lists(inputs: ListInputs) -> pd.DataFrame:
    """Return the table of ranked lists from the source that the settings name."""
    source = inputs.settings.source
    return lists_table(resolve_name(LIST_SOURCES[source].path)(inputs), source)
