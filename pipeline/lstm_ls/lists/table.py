"""The table of ranked lists. Every source of supervision writes it, and training reads nothing else.

A list is the rows that have the same `clip` and `caption`. The higher a sentence's `score`, the better it is.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

ANY_CAPTION = ""


class RankedSentence(NamedTuple):
    clip: str
    sentence: str
    score: float
    caption: str = ANY_CAPTION  # the training caption whose list this is; by default, each of the clip's


class RankedList(NamedTuple):
    caption: str
    sentences: list[str]
    scores: list[float]
    triplets: np.ndarray  # (K, K), where K is the length of the table's longest list


NO_LIST = RankedList(ANY_CAPTION, [], [], np.zeros((0, 0), np.int8))


def lists_table(rows: Iterable[RankedSentence], source: str) -> pd.DataFrame:
    table = pd.DataFrame(list(rows), columns=RankedSentence._fields).assign(source=source)
    return table.astype({"clip": "str", "sentence": "str", "score": float, "caption": "str", "source": "str"})


def list_rows(table: pd.DataFrame) -> np.ndarray:
    """Return each list's rows of the table, (lists, K), padded with -1. K is at least 2."""
    lists = table.groupby(["clip", "caption"], sort=False)
    numbers, ranks = lists.ngroup().to_numpy(), lists.cumcount().to_numpy()
    rows = np.full((lists.ngroups, ranks.max(initial=1) + 1), -1)
    rows[numbers, ranks] = np.arange(len(table))
    return rows


def lists_of_captions(captions: pd.DataFrame, table: pd.DataFrame, triplets: np.ndarray) -> list[RankedList]:
    """Return the list of each row of `captions` (clip, caption). One that has none gets an empty list."""
    clips, anchors, sentences, scores = (
        table[name].tolist() for name in ("clip", "caption", "sentence", "score")
    )
    found = {}
    for padded, matrix in zip(list_rows(table).tolist(), triplets, strict=True):
        rows = [row for row in padded if row >= 0]
        listed = RankedList(anchors[rows[0]], [sentences[n] for n in rows], [scores[n] for n in rows], matrix)
        found[clips[rows[0]], listed.caption] = listed
    empty = NO_LIST._replace(triplets=np.zeros(triplets.shape[1:], triplets.dtype))
    return [
        found.get((clip, caption)) or found.get((clip, ANY_CAPTION), empty)
        for clip, caption in zip(captions["clip"], captions["caption"], strict=True)
    ]
