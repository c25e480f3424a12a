"""The cuts of one film, against PySceneDetect's command with the same detector and each of its backends.

The film joins the start of each video, as H.264 with B-frames. Both sides start their processes on the clock,
and may use every core. The command keeps its defaults, which shrink the frames and decode on threads; its
docs advise against `--frame-skip`, which moves the cuts.

We refuse some of the detector's cuts and add others, so `odd_cuts` counts the differences, after our rule
for short shots has gone over both lists. It fails if we lack more than `MOST_LACKING` of the command's cuts.
"""

import csv
import subprocess
import sys
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import av
from av.video.reformatter import VideoReformatter

from benchmarks.harness import Inputs, Run, race, require, summary
from lstm_ls.config.load import load_config
from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.video.files import find_videos
from lstm_ls.video.scenes import find_scenes, scenes_of

WIDTH, HEIGHT, RATE = 640, 360, 25
MOST_VIDEOS, FRAMES = 26, 125  # of each
BACKENDS = ("opencv", "pyav")
MOST_LACKING = 0.2


def measure(inputs: Inputs) -> dict[str, Any]:
    if not (names := list(find_videos(inputs.originals))[:MOST_VIDEOS]):
        raise UserError(f"There are no videos in {inputs.originals}.")
    frames = join([inputs.originals / name for name in names], film := inputs.scratch / "film.mp4")
    peers = {backend: partial(baseline, film, backend) for backend in BACKENDS}
    runs = race(inputs, {"ours": partial(ours, film), **peers})
    cuts = _kept(runs["ours"].result, frames)
    for name in peers:
        theirs = _kept(runs[name].result, frames)
        runs[name].notes["odd_cuts"] = len(theirs ^ cuts)
        lacking = sorted(cut for cut in theirs if cuts.isdisjoint((cut - 1, cut, cut + 1)))
        require(
            len(lacking) <= MOST_LACKING * len(theirs), f"only PySceneDetect with {name} cuts at {lacking}"
        )
    return summary(runs, min(peers, key=lambda name: runs[name].seconds)) | {
        "work": f"{frames / RATE:.0f} s at {WIDTH} x {HEIGHT}, with {len(cuts)} cuts"
    }


def join(videos: list[Path], film: Path) -> int:
    """Join the starts of the videos into one film, and return its number of frames."""
    count, reformatter = 0, VideoReformatter()
    with atomic(film) as draft, av.open(str(draft), "w", "mp4") as file:
        stream = file.add_stream("libx264", RATE, options={"preset": "veryfast"})
        stream.width, stream.height = WIDTH, HEIGHT
        stream.thread_type, stream.thread_count = "FRAME", 4  # their number would change the film
        for video in videos:
            with av.open(str(video)) as source:
                for frame in islice(source.decode(video=0), FRAMES):
                    planes = reformatter.reformat(frame, WIDTH, HEIGHT, "yuv420p", threads=1).to_ndarray()
                    file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
                    count += 1
        file.mux(stream.encode())
    return count


def ours(film: Path, inputs: Inputs, run: Run) -> set[int]:
    """Return the frames at which `lstm-ls caption --scenes` cuts."""
    settings = load_config({"scenes": {"detector": "adaptive", "shortest": 0, "longest": None}}).scenes
    with run.timed():
        found = find_scenes(film, settings, workers=inputs.threads, timeout=600)
    if isinstance(found, Failure):
        raise UserError(f"{film}: {found.reason}.")
    return {round(start * RATE) for start, _ in found[1:]}


def baseline(film: Path, backend: str, inputs: Inputs, run: Run) -> set[int]:
    table = inputs.scratch / "film.csv"
    command = [sys.executable, "-m", "scenedetect", "--quiet", "--backend", backend, "--input", str(film)]
    command += ["--min-scene-len", "0", "detect-adaptive", "list-scenes", "--skip-cuts", "-f", str(table)]
    with run.timed():
        subprocess.run(command, check=True)
    with table.open(newline="") as file:
        return {int(scene["Start Frame"]) - 1 for scene in csv.DictReader(file)} - {0}


def _kept(cuts: set[int], frames: int) -> set[int]:
    shots = list(pairwise(cut / RATE for cut in (0, *sorted(cuts), frames)))
    return {round(start * RATE) for start, _ in scenes_of(shots, frames / RATE, load_config({}).scenes)[1:]}
