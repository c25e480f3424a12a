"""Whether captions follow motion. It resumes, and prints JSON.

python -m benchmarks.quality.motion column|camera MSVD SCRATCH [OPTIONS OF `lstm-ls run`]
python -m benchmarks.quality.motion actions FOLDER_WITH_sit_AND_stand SCRATCH [OPTIONS OF `lstm-ls run`]

With --probes, no captioner is trained: the probe alone chooses, from `motion` or from a video encoder.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.quality.camera_moves import filmed, read_frames, staged, write_frames
from benchmarks.quality.clips import clips_of
from lstm_ls.data.sources import source_of
from lstm_ls.data.tokens import tokenize
from lstm_ls.features.camera import LABELS, MOVES, measure_movement
from lstm_ls.features.motion import motion_features
from lstm_ls.features.spec import MOTION_SPEC
from lstm_ls.video.decoding import decode
from lstm_ls.video.requests import Span

FOLDS, CAMERA_CLIPS = 2, 96
ACTIONS = {"sit": "A person sits down.", "stand": "A person stands up."}


class Example(NamedTuple):
    file: Path
    source: str
    label: str  # the words that a right caption has
    caption: str


def actions(folder: Path, videos: Path) -> Iterator[Example]:
    """Yield each clip of sitting down or standing up, and its reverse as one of the other action."""
    for action, other in (("sit", "stand"), ("stand", "sit")):
        for clip in sorted((folder / action).iterdir()):
            film, frames = re.split(f"_{action}_", clip.name)[0], read_frames(clip)
            for name, shown, some in (("forwards", action, frames), ("backwards", other, frames[::-1])):
                if not (file := videos / f"{re.sub(r'[^A-Za-z0-9]', '_', clip.stem)}_{name}.mp4").exists():
                    write_frames(file, some)
                yield Example(file, film, " ".join(tokenize(ACTIONS[shown])[-2:]), ACTIONS[shown])


def camera_moves(
    msvd: Path, videos: Path, labels: Sequence[str], count: int | None = None, *, playing: bool = False
) -> Iterator[Example]:
    """Yield a move over each test clip's middle frame, half with a moving subject, or over the clip."""
    clips = clips_of(msvd, "test")[:count]
    for number, clip in enumerate(clips):
        label, has_subject = labels[number % len(labels)], number // len(labels) % 2
        if not (file := videos / f"{number:03}.mp4").exists():
            subject = read_frames(clips[number - 1].path) if has_subject else None
            frames = read_frames(clip.path)
            write_frames(file, filmed(frames if playing else staged(frames, subject, number), label, number))
        yield Example(file, source_of(clip.name), label, f"The camera {label}.")


def column(examples: Sequence[Example]) -> dict[str, str]:
    """Return how often the untrained `camera` is right, for each label and in all."""
    right: dict[str, list[bool]] = {"all": []}
    for one in examples:
        pixels = decode(Span(one.file), MOTION_SPEC.sampling, MOTION_SPEC.geometry).pixels
        camera = measure_movement(motion_features(pixels)).camera
        for key in ("all", one.label):
            right.setdefault(key, []).append(camera == one.label)
    return {key: f"{sum(some)} of {len(some)}" for key, some in right.items()}


def cross_validate(examples: Sequence[Example], scratch: Path, options: Sequence[str]) -> dict[str, object]:
    """Run `init` and `run` on each fold, divided by source, and count the right captions."""
    command = str(Path(sys.executable).with_name("lstm-ls"))
    sources, written = sorted({one.source for one in examples}), dict[str, str]()
    (scratch / "cache").mkdir(exist_ok=True)
    for fold in range(FOLDS):
        project, table = scratch / f"fold{fold}", scratch / f"fold{fold}.csv"
        if not project.exists():
            with table.open("w", newline="") as file:
                rows = csv.writer(file)
                rows.writerow(("clip", "source", "split", "caption"))
                for one in examples:
                    split = "test" if sources.index(one.source) % FOLDS == fold else "train"
                    rows.writerow((one.file.name, one.source, split, one.caption))
            data = "--videos", str(examples[0].file.parent), "--captions", str(table)
            subprocess.run([command, "init", str(project), *data], stdout=sys.stderr, check=True)
            (project / "cache").symlink_to(scratch / "cache")
        subprocess.run([command, "run", *options], cwd=project, stdout=sys.stderr, check=True)
        found = json.loads((project / "results/custom/predictions.json").read_bytes())
        written |= {one["image_id"]: " ".join(tokenize(one["caption"])) for one in found}
    labels = {one.label for one in examples}
    right = sum({x for x in labels if x in written[one.file.stem]} == {one.label} for one in examples)
    return {"right": right, "clips": len(examples), "sources": len(sources)}


def probes(examples: Sequence[Example]) -> dict[str, str]:
    from benchmarks.quality.video_encoder import features_of, probe_alone

    files, sources, _, captions = zip(*examples, strict=True)
    return {name: probe_alone(some, captions, sources, FOLDS) for name, some in features_of(files).items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=["column", "camera", "actions"])
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--probes", action="store_true")
    arguments, options = parser.parse_known_args()
    data, scratch = arguments.data.absolute(), arguments.scratch.absolute() / arguments.what
    moves = [move for pair in MOVES for move in pair]
    if arguments.what == "column":
        print(json.dumps({"staged": column(list(camera_moves(data, scratch / "staged", LABELS)))}))
        print(
            json.dumps(
                {"playing": column(list(camera_moves(data, scratch / "playing", moves, playing=True)))}
            )
        )
    else:
        videos = scratch / "videos"
        made = (
            actions(data, videos)
            if arguments.what == "actions"
            else camera_moves(data, videos, moves, CAMERA_CLIPS)
        )
        examples = list(made)
        print(
            json.dumps(probes(examples) if arguments.probes else cross_validate(examples, scratch, options))
        )
