"""The table with a row a clip: its caption, its scores and its references."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from lstm_ls.scoring.statistics import own_scores
from lstm_ls.storage.spreadsheets import write_csv


def write_clip_table(
    path: Path, captions: Mapping[str, str], parts: np.ndarray, references: Mapping[str, Sequence[str]]
) -> None:
    """Write the table as CSV. `parts` are the clips' statistics, in the order of `captions`."""
    scores, most = own_scores(parts), max(len(references[clip]) for clip in captions)
    header = ["clip", "prediction", *scores, *(f"reference_{number + 1}" for number in range(most))]
    values = np.column_stack(list(scores.values())).round(2).tolist()
    rows = (
        [clip, caption, *own, *references[clip], *[""] * (most - len(references[clip]))]
        for (clip, caption), own in zip(captions.items(), values, strict=True)
    )
    write_csv(path, [header, *rows])
