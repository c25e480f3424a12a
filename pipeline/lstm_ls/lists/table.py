"""The table of ranked lists. Every source of supervision writes it, and training reads nothing else.

A list is the rows that have the same `clip` and `caption`. The higher a sentence's `score`, the better it is,
and equal scores are a tie.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

ANY_CAPTION = ""


class RankedSentence(NamedTuple):
    """A row of the table."""

    clip: str
    sentence: str
    score: float
    caption: str = ANY_CAPTION  # the training caption whose list this is; by default, each of the clip's


class RankedList(NamedTuple):
    """One list of the table, with its matrix of Eq. 7."""

    caption: str
    sentences: list[str]
    scores: list[float]
    triplets: np.ndarray  # (K, K), where K is the length of the table's longest list


NO_LIST = RankedList(ANY_CAPTION, [], [], np.zeros((0, 0), np.int8))


def lists_table(rows: Iterable[RankedSentence], source: str) -> pd.DataFrame:
    """Return the rows as a table, with their `source` as a further column."""
    table = pd.DataFrame(list(rows), columns=RankedSentence._fields).assign(source=source)
    table = table.astype(dict.fromkeys(table.columns, "str") | {"score": "float64"})
    if not np.isfinite(table["score"]).all():  # one NaN would silently make every pair of every list a tie
        raise ValueError(f"the list source `{source}` gave a score that is not finite")
    return table


def list_rows(table: pd.DataFrame) -> np.ndarray:
    """Return each list's rows of the table, (lists, K), padded with -1. K is at least 2."""
    lists = table.groupby(["clip", "caption"], sort=False)
    numbers, ranks = lists.ngroup().to_numpy(), lists.cumcount().to_numpy()
    rows = np.full((lists.ngroups, ranks.max(initial=1) + 1), -1)
    rows[numbers, ranks] = np.arange(len(table))
    return rows


def lists_of_captions(captions: pd.DataFrame, table: pd.DataFrame, triplets: np.ndarray) -> list[RankedList]:
    """Return the list of each row of `captions` (clip, caption): its own, or its clip's, or an empty one.

    Graded triplets are scaled so that the gaps average 1 in training, where a list counts once a caption.
    """
    clips, anchors, sentences, scores = (
        table[name].tolist() for name in ("clip", "caption", "sentence", "score")
    )
    lists = [[row for row in padded if row >= 0] for padded in list_rows(table).tolist()]
    numbers = {(clips[first], anchors[first]): number for number, (first, *_) in enumerate(lists)}
    chosen = [
        numbers.get((clip, caption), numbers.get((clip, ANY_CAPTION)))
        for clip, caption in zip(captions["clip"], captions["caption"], strict=True)
    ]
    if triplets.dtype.kind == "f":
        triplets = triplets / mean_gap(triplets[[number for number in chosen if number is not None]])
    found = [
        RankedList(anchors[rows[0]], [sentences[n] for n in rows], [scores[n] for n in rows], matrix)
        for rows, matrix in zip(lists, triplets, strict=True)
    ]
    empty = NO_LIST._replace(triplets=np.zeros(triplets.shape[1:], triplets.dtype))
    return [empty if number is None else found[number] for number in chosen]


def mean_gap(triplets: np.ndarray) -> float:
    """Return the mean size of the triplets that are not 0, or 1 if there is none."""
    return float(np.abs(triplets[triplets != 0]).mean()) if triplets.any() else 1.0
