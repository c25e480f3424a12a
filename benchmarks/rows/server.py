"""A folder of videos to captions by a server that takes 1 s a request and serves 8 at once.

The baseline is its limit: the time that it needs for one request a scene. So the ratio is our share of that.
`share_while_asking` counts only the time from the first request to the last answer. The footage has a cut
every second. Ours is `lstm-ls init` and `lstm-ls run` with `requests.in_flight: 8`, and `no search` also has
`search: false`, so that no model runs here.
"""

import threading
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from benchmarks.harness import Inputs, Run, race, require, summary
from benchmarks.runs.agreement import LEAST_COUNT_RATIO, Scene
from benchmarks.runs.folder import described
from benchmarks.runs.footage import footage
from benchmarks.runs.projects import init_project, read_scenes, run_project
from benchmarks.runs.server import MODEL, StandInServer
from lstm_ls.config.files import read_yaml

SECONDS, AT_ONCE, SHOT = 1, 8, 1
LEAST_ASKED = 0.98  # of the scenes; those with equal frames share a request
NAMES = {"on": "ours", "off": "no search"}


def measure(inputs: Inputs) -> dict[str, Any]:
    sizes = inputs.sizes
    videos = footage(inputs, sizes.scenes * SHOT, SHOT)
    runs = race(inputs, {NAMES[search]: partial(ours, videos, search == "on") for search in sizes.search})
    first = next(iter(runs))
    scenes = runs[first].result
    require(
        len(scenes) >= LEAST_COUNT_RATIO * sizes.scenes, f"{sizes.scenes} shots gave {len(scenes)} scenes"
    )
    require(len({len(run.result) for run in runs.values()}) == 1, "the scenes depend on `search`")
    return summary(runs | {"limit": Run(_limit(scenes))}, "limit", first) | {"work": described(scenes)}


def ours(videos: Path, search: bool, inputs: Inputs, run: Run) -> list[Scene]:
    project = inputs.scratch / "projects" / f"server-{videos.name}{'-no-search' * (not search)}"
    with StandInServer(SECONDS, AT_ONCE) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        init_project(inputs, run, project, videos, "--server", server.url, "--model", MODEL)
        settings = read_yaml(project / "config.yaml")
        settings["requests"] = {"in_flight": AT_ONCE}
        settings["datasets"]["custom"]["search"] = search
        (project / "config.yaml").write_text(yaml.safe_dump(settings))
        run_project(inputs, run, project)
        server.shutdown()
    scenes = read_scenes(project, indexed=search)
    answers, requests = len({scene.caption for scene in scenes}), len(server.served)
    require(
        requests == answers >= LEAST_ASKED * len(scenes),
        f"{len(scenes)} scenes got {answers} of {requests} answers",
    )
    arrivals, ends = zip(*server.served, strict=True)
    run.notes |= {
        "scenes": len(scenes),
        "share": _limit(scenes) / run.seconds,
        "share_while_asking": _limit(scenes) / (max(ends) - min(arrivals)),
    }
    return scenes


def _limit(scenes: list[Scene]) -> float:
    return len(scenes) * SECONDS / AT_ONCE
