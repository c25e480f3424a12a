"""A few of the ranked lists that a model was trained on, for the page."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lstm_ls.lists.table import list_rows

SAMPLED_LISTS = 4


@dataclass(frozen=True)
class ListSample:
    source: str
    clip: str
    caption: str  # the training caption whose list it is, or "" if it serves all the clip's captions
    sentences: Sequence[str]  # the best first
    scores: Sequence[float]
    signs: Sequence[Sequence[int]]  # of its triplet matrix, in that order


def sample_lists(table: pd.DataFrame, triplets: np.ndarray) -> list[ListSample]:
    """Return some random lists of a table of ranked lists. `triplets` has a matrix for each of its lists."""
    lists, samples = list_rows(table), []
    for number in np.random.default_rng(0).permutation(len(lists))[:SAMPLED_LISTS]:
        rows = table.iloc[lists[number][lists[number] >= 0]]
        order = np.argsort(-rows["score"].to_numpy(), kind="stable")
        signs = np.sign(triplets[number][np.ix_(order, order)]).astype(int).tolist()
        sentences, scores = (rows[name].iloc[order].tolist() for name in ("sentence", "score"))
        source, clip, caption = rows[["source", "clip", "caption"]].iloc[0]
        samples.append(ListSample(source, clip, caption, sentences, scores, signs))
    return samples
