"""Read unpaired captions: those that a model learns without their videos."""

import logging
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from lstm_ls.data.read import read_captions
from lstm_ls.data.tokens import tokenize
from lstm_ls.runtime.errors import UserError

logger = logging.getLogger(__name__)


def unpaired_captions(path: Path, clips: pd.DataFrame, usable: Collection[str]) -> list[str]:
    """Return a file's captions, except those of the data set's `clips`, which would leak or repeat.

    The captions of training clips that are not `usable`, and so have no features, are kept.
    """
    clips = clips[(clips["split"] != "train") | clips["clip"].isin(list(usable))]
    barred, captions = {*clips["clip"], *clips["alias"]} - {""}, read_captions(path)
    is_barred = captions["clip"].isin(barred) | captions["alias"].isin(barred)
    if is_barred.any():
        logger.warning(
            "%s: %d captions are of this data set's clips, and are left out.", path, is_barred.sum()
        )
    texts = [caption for caption in captions["caption"][~is_barred] if tokenize(caption)]
    if not texts:
        raise UserError(
            f"unpaired: {path} holds no caption that the data set does not have. Name another file."
        )
    return texts
