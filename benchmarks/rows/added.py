"""`lstm-ls run` after one video is added to a finished project, against `lstm-ls caption --scenes` on it.

The project is a copy of the one that the row `careful` or `quick` has left, and is made if there is none.
The video is as long as each of the project's own. Only the run indexes it.
"""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Inputs, Run, apart, race, require, summary
from benchmarks.runs import folder
from benchmarks.runs.agreement import Scene, require_agreement
from benchmarks.runs.commands import PROGRAM, execute
from benchmarks.runs.footage import VIDEO_SECONDS, footage
from benchmarks.runs.projects import empty_folder, read_scenes, run_project

NAME = "added.mp4"


def measure(inputs: Inputs) -> dict[str, Any]:
    sizes, videos = inputs.sizes, folder.short_footage(inputs)
    if not ((finished := folder.project_of(videos, sizes.added_effort, inputs)) / "config.yaml").exists():
        apart(folder.ours, videos, sizes.added_effort, inputs, Run())
    (video,) = footage(inputs, min(VIDEO_SECONDS, 60 * sizes.minutes), sizes.shot, from_last=True).iterdir()
    runs = race(inputs, {"ours": partial(ours, finished, video), "caption": partial(caption, video)})
    new = runs["ours"].result
    runs["caption"].notes |= require_agreement(new, runs["caption"].result, sizes.added_effort)
    work = f"a video of {new[-1].end:.0f} s with {len(new)} scenes, at the effort {sizes.added_effort}"
    return summary(runs, "caption") | {"work": work}


def ours(finished: Path, video: Path, inputs: Inputs, run: Run) -> list[Scene]:
    shutil.copytree(finished, project := empty_folder(inputs.scratch / "added"), True, dirs_exist_ok=True)
    run_project(inputs, Run(), project)  # the code may have changed since it was finished
    before = [scene[:4] for scene in read_scenes(project)]
    shutil.copy(video, project / "videos" / NAME)
    run_project(inputs, run, project)
    scenes = read_scenes(project)
    require([one[:4] for one in scenes if one.video != NAME] == before, "the other videos' scenes changed")
    return [scene for scene in scenes if scene.video == NAME]


def caption(video: Path, inputs: Inputs, run: Run) -> list[Scene]:
    words = ["caption", video, "--scenes", "--effort", inputs.sizes.added_effort, "--format", "json"]
    found = json.loads(execute(inputs, run, video.parent, *PROGRAM, *words))
    return [Scene(NAME, one["start"], one["end"], one["caption"]) for one in found]
