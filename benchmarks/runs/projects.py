"""Making and running a project by its commands, and reading what the run did."""

import shutil
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.harness import Inputs, Run, require
from benchmarks.runs.agreement import Scene
from benchmarks.runs.commands import CHECKOUT, PROGRAM, execute
from lstm_ls.collection.table import TABLE, open_table

RESULTS = "results/custom"


def empty_folder(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def init_project(inputs: Inputs, run: Run, project: Path, videos: Path, *options: str) -> None:
    """Time `lstm-ls init` for a new project, which gets a copy of the videos and an empty cache."""
    shutil.copytree(videos, empty_folder(project) / "videos")
    execute(inputs, run, project, *PROGRAM, "init", ".", "--videos", "videos", *options)


def run_project(inputs: Inputs, run: Run, project: Path, *targets: str, checkout: Path = CHECKOUT) -> None:
    """Time `lstm-ls run`, and note its number of jobs and each stage's seconds.

    A stage's seconds are summed over its jobs, which may run side by side, and leave out their start-up.
    """
    started = time.time()
    execute(inputs, run, project, *PROGRAM, "run", *targets, checkout=checkout)

    def written(pattern: str) -> list[Path]:
        files = (file for file in project.glob(pattern) if file.stat().st_mtime >= started)
        return sorted(files, key=lambda file: file.stat().st_mtime)

    stages = defaultdict[str, float](float)
    for mark in written("work/**/.*.seconds"):
        stages[mark.parents[1].name] += float(mark.read_text())
    run.stages = dict(stages)
    run.notes["jobs"] = sum(log.read_text().count("Finished jobid") for log in written(".snakemake/log/*"))


def read_scenes(project: Path, *, indexed: bool = True) -> list[Scene]:
    """Return a finished project's scenes, with their vectors if it is `indexed`. This loads FAISS."""
    import faiss

    from lstm_ls.collection.nearest import IDS, PICTURES

    with open_table(project / RESULTS / TABLE) as table:
        rows = table.all()
    require(rows and all(row.caption for row in rows), f"a scene in {project} has no caption")
    vectors = {}
    if indexed:
        folder = project / RESULTS / "index"
        stored = faiss.read_index(str(folder / PICTURES)).reconstruct_n()
        vectors = dict(zip(np.load(folder / IDS).tolist(), stored, strict=True))
        require(all(row.vector_id in vectors for row in rows), f"a scene in {project} is not in the index")
    return [
        Scene(row.video, row.start or 0, row.end or 0, str(row.caption), vectors.get(row.vector_id))
        for row in rows
    ]
