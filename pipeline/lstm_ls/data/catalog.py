"""The two tables that every reader gives."""

from dataclasses import dataclass

import pandas as pd

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Catalog:
    """A data set's captioned clips, whether or not their videos exist.

    `clips` has a row a clip, sorted by `clip`:
        clip        its unique name, which is `image_id` in predictions
        alias       another name that imported features or predictions may use (MSVD's vidN), or ""
        video       the name by which `VideoIndex.find` looks for its file
        start, end  seconds within that file; NaN for the file's own start and end
        source      the video that it was cut from; a split that we make keeps these together
        split       one of SPLITS
    `captions` has a row a caption, repeats kept, sorted by `clip` and then in the order read:
        clip, caption
    `notes` tell the user of everything that was passed over or assumed.
    """

    clips: pd.DataFrame
    captions: pd.DataFrame
    notes: tuple[str, ...] = ()
