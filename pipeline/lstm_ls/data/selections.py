"""Parts of a data set: the folds of a cross-validation, and the subsets of a learning curve."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import digest

LARGEST_FOLD = 0.9  # of the clips; a larger one leaves its model too little to learn from


class Part(NamedTuple):
    clips: pd.DataFrame
    captions: pd.DataFrame
    folds_share_sources: bool = False


def select(whole: Part, selections: Iterable[Mapping[str, Any]]) -> Part:
    """Apply each selection in turn. One is the arguments of `fold`, or those of `subset`."""
    part = whole
    for selection in selections:
        part = fold(part, **selection) if "fold" in selection else subset(part, **selection)
    return part


def fold(part: Part, fold: int, folds: int) -> Part:
    """Return the training and validation clips, with one fold of them as the test split.

    Clips of one source video, copies and twins stay together.
    """
    table = part.clips[part.clips["split"] != "test"].reset_index(drop=True)
    # Copies have the same key.
    footage = table["twins"].where(table["twins"] != "", table["key"]) if "twins" in table else table["key"]
    if (distinct := footage.nunique()) < folds:
        raise UserError(
            f"{folds} folds need at least as many training and validation clips, and there are {distinct}. "
            "Add clips, or lower a study's `folds`. "
            "To run an experiment without folds, set `rank: {folds: null}`."
        )
    sources = sorted(set(table["source"]), key=digest)
    dealt = table["source"].map({source: index % folds for index, source in enumerate(sources)}).to_numpy()
    if len(sources) < folds or np.bincount(dealt).max() > LARGEST_FOLD * len(table):
        # Such as cuts of one film. Neighbouring cuts are the most alike, so they stay together.
        order = table.sort_values(["source", "start"], kind="stable", na_position="first").index
        dealt = pd.Index(footage.loc[order].unique()).get_indexer(footage) * folds // distinct
        part = part._replace(folds_share_sources=True)
    return part._replace(clips=table.assign(split=np.where(dealt == fold, "test", "train")))


def subset(part: Part, clips: int | None, captions: int | None) -> Part:
    """Return at most so many training clips, with so many captions each, and all the test clips.

    A smaller subset is part of a larger one. Validation clips go, since their captions would count too.
    """
    table = part.clips
    chosen = sorted(table.loc[table["split"] == "train", "clip"], key=digest)[:clips]
    if not (table["split"] == "test").any():
        raise UserError(
            "`subset` needs test clips. Set split.test, or cross-validate with a study's `folds`."
        )
    table = table[table["clip"].isin(chosen) | (table["split"] == "test")].reset_index(drop=True)
    texts = part.captions
    if captions:
        texts = texts[~texts["clip"].isin(chosen) | (texts.groupby("clip").cumcount() < captions)]
    return part._replace(clips=table, captions=texts)
