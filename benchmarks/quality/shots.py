"""python -m benchmarks.quality.shots FOLDER. The default scenes of videos whose transitions are labelled.

FOLDER has the videos, at a constant frame rate, and transitions.csv: `video`, `first_frame` and `last_frame`,
counted from 0. A cut's differ by 1 at most. A transition is found if it parts two scenes, and one of them
starts or ends in it, away from any cut.
"""

import argparse
import csv
import json
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from lstm_ls.config.load import load_config
from lstm_ls.runtime.errors import Failure, UserError, plain_errors
from lstm_ls.video import reader
from lstm_ls.video.scenes import find_scenes

TOLERANCE = 2  # frames

Frames = tuple[int, int]


def measure(folder: Path) -> Counter[str]:
    labels, counts = defaultdict[str, list[Frames]](list), Counter[str]()
    with (folder / "transitions.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            labels[row["video"]].append((int(row["first_frame"]), int(row["last_frame"])))
    for video, transitions in labels.items():
        counts.update(compare(scenes_in_frames(folder / video), transitions))
    return counts


def scenes_in_frames(path: Path) -> list[Frames]:
    found = find_scenes(path, load_config({"scenes": {"longest": None}}).scenes, workers=1, timeout=600)
    if isinstance(found, Failure):
        raise UserError(f"{path}: {found.reason}.")
    with reader.described(path) as video:
        return [(round(start / video.interval), round(end / video.interval)) for start, end in found]


def compare(scenes: list[Frames], transitions: list[Frames]) -> dict[str, int]:
    gaps = [(before[1], after[0]) for before, after in pairwise(scenes)]
    kept = {frame for scene in scenes for frame in range(*scene)}
    blended = {frame for transition in transitions for frame in range(*transition)}
    cuts = [(first, last) for first, last in transitions if last - first <= 1]
    gradual = [one for one in transitions if one not in cuts]
    edges = [(frame, frame) for gap in gaps for frame in gap]
    other_edges = [edge for edge in edges if not _touches(edge, cuts)]
    return {
        "cuts": len(cuts),
        "cuts found": sum(_touches(one, edges) for one in cuts),
        "gradual": len(gradual),
        "gradual found": sum(_touches(one, other_edges) for one in gradual),
        "false": sum(not _touches(gap, transitions) for gap in gaps),
        "blended frames": len(blended),
        "blended frames in a scene": len(blended & kept),
        "other frames in no scene": len(set(range(scenes[-1][1])) - blended - kept),
    }


def _touches(frames: Frames, others: list[Frames]) -> bool:
    return any(first - TOLERANCE <= frames[1] and frames[0] <= last + TOLERANCE for first, last in others)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    with plain_errors():
        print(json.dumps(measure(parser.parse_args().folder)))
