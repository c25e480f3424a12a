"""What each precision costs the pretrained model's single pass, on training and validation clips."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.quality.clips import Clip, clips_of
from lstm_ls import Captioner
from lstm_ls.scoring.metrics import score
from lstm_ls.scoring.statistics import ClipScores, intervals
from lstm_ls.storage.documents import write_json

PRECISIONS = ("float32", "int8")  # the first is the control


def measure(msvd: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    clips = clips_of(msvd, "train", "validation")
    written = [captions(clips, one, scratch / f"{one}-{len(clips)}.json") for one in PRECISIONS]
    scored = score(written, {clip.name: clip.captions for clip in clips}, meteor=True)
    exact, sides = written[0], [ClipScores(list(written[0]), np.stack([own])) for own in scored.parts]
    for precision, own, scores, side in zip(PRECISIONS, written, scored.scores, sides, strict=True):
        yield {
            "clips": len(clips),
            "precision": precision,
            **scores,
            "difference": intervals(side, sides[0]),
            "equal captions": sum(exact[clip] == own[clip] for clip in exact),
        }


def captions(clips: list[Clip], precision: str, kept: Path) -> dict[str, str]:
    if not kept.exists():
        found = Captioner.load(effort="quick", precision=precision).describe(clip.path for clip in clips)
        write_json(kept, {clip.name: one.caption for clip, one in zip(clips, found, strict=True)})
    return dict(json.loads(kept.read_bytes()))
