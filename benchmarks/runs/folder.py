"""A folder of videos to captions and vectors: by `lstm-ls init` and `lstm-ls run`, and by script.py."""

import csv
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, race, summary
from benchmarks.runs.agreement import Scene, require_agreement
from benchmarks.runs.commands import execute
from benchmarks.runs.footage import footage
from benchmarks.runs.projects import empty_folder, init_project, read_scenes, run_project

SCRIPT = Path(__file__).with_name("script.py")


@cache
def short_runs(inputs: Inputs, effort: str) -> dict[str, Run]:
    """Return both sides' runs on the short footage. Rows that are run together share them."""
    videos, sizes = short_footage(inputs), inputs.sizes
    contenders = {"ours": partial(ours, videos, effort), "script": partial(script, videos, effort)}
    return race(inputs, contenders, {"ours": inputs.rounds, "script": sizes.script_rounds})


def short_row(inputs: Inputs, effort: str) -> dict[str, Any]:
    runs = short_runs(inputs, effort)
    runs["script"].notes |= require_agreement(runs["ours"].result, runs["script"].result, effort)
    return summary(runs, "script") | {"work": described(runs["ours"].result)}


def short_footage(inputs: Inputs) -> Path:
    return footage(inputs, 60 * inputs.sizes.minutes, inputs.sizes.shot)


def described(scenes: list[Scene]) -> str:
    ends = {scene.video: scene.end for scene in sorted(scenes, key=lambda scene: scene.end)}
    return f"{sum(ends.values()):.0f} s of footage (videos: {len(ends)}, scenes: {len(scenes)})"


def project_of(videos: Path, effort: str, inputs: Inputs) -> Path:
    return inputs.scratch / "projects" / f"{effort}-{videos.name}"


def ours(videos: Path, effort: str, inputs: Inputs, run: Run) -> list[Scene]:
    project = project_of(videos, effort, inputs)
    init_project(inputs, run, project, videos, *(["--effort", "quick"] if effort == "quick" else []))
    run_project(inputs, run, project)
    run.notes["scenes"] = len(scenes := read_scenes(project))
    return scenes


def script(videos: Path, effort: str, inputs: Inputs, run: Run) -> list[Scene]:
    folder = empty_folder(inputs.scratch / "script" / f"{effort}-{videos.name}")
    said = execute(inputs, run, folder, sys.executable, "-P", SCRIPT, videos, "--effort", effort)
    with (folder / "captions.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    run.notes |= {"scenes": len(rows), "seconds_after_loading": float(said.split()[-2])}
    return [
        Scene(video, float(start), float(end), caption, vector)
        for (video, start, end, caption), vector in zip(rows, np.load(folder / "vectors.npy"), strict=True)
    ]
