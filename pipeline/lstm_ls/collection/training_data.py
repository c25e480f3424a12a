"""A reviewer's decisions as a data set: the same tables of clips and captions that any other has."""

import json
import os
from collections.abc import Mapping, Sequence

import pandas as pd

from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.table import Scene

Captions = Mapping[str, Sequence[str]]  # by a scene's key


def reviewed_tables(
    scenes: Sequence[Scene], decisions: Mapping[str, Decision], given: Captions, trainable: Captions
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the clips, each with its reviewer's `ranking` as JSON, and their captions.

    A clip is named by its scene id, so renaming a video changes nothing. `given` are the data set's own
    captions, and `trainable` those of its training clips. Its other clips are `test`, and are not trained on.
    """
    by_id = {one.scene_id: one for one in scenes}
    clips: list[tuple[Scene, str, Mapping[str, int]]] = []
    captions: list[tuple[str | None, str]] = []
    for decision in decisions.values():
        if decision.caption and (scene := by_id.get(decision.scene_id)):
            is_test = scene.key in given and scene.key not in trainable
            clips.append((scene, "test" if is_test else "train", decision.ranking))
            captions.append((scene.scene_id, decision.caption))
    for scene in by_id.values():
        if scene.scene_id not in decisions and scene.key in trainable:
            clips.append((scene, "train", {}))
            captions += [(scene.scene_id, text) for text in trainable[str(scene.key)]]
    rows = [
        (one.scene_id, split, one.key, os.fsencode(one.video), one.start, one.end, json.dumps(ranking))
        for one, split, ranking in clips
    ]
    return (
        pd.DataFrame(rows, columns=["clip", "split", "key", "file", "start", "end", "ranking"]),
        pd.DataFrame(captions, columns=["clip", "caption"], dtype="str"),
    )
