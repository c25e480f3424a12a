"""Films of several shots, and projects of them with tiny random models."""

import csv
import re
from contextlib import contextmanager

import av
import numpy as np
import requests

from defaults import CAREFUL
from lstm_ls.collection.decisions import record
from lstm_ls.collection.table import open_table
from projects import COLOURS, Project
from servers import wait_for
from videofiles import add_video, plain_frames, write_video
from weightfiles import write_tiny_siglip, write_tiny_vlm


def write_film(path, shots, **settings):
    """`shots` are (colour, frames), at 10 frames a second."""
    frames = [plain_frames(COLOURS.get(colour, colour), count) for colour, count in shots]
    return write_video(path, np.concatenate(frames), **settings)


def scenes_project(folder):
    """As `init` makes it, for the videos in folder/videos, but with tiny models."""
    project = Project(folder)
    assert "into scenes" in project.command("init", ".", "--videos", "videos").stderr
    pretrained = tiny_pretrained(folder)
    return project.configure(
        datasets={"custom": {"shards": 1}},
        search={"features": pretrained["judge"]},
        experiments={"pretrained": pretrained},
        review={"generate": {"max_words": 3}, "train": {"epochs": 8, "learning_rate": 0.05}},
    )


def tiny_pretrained(folder):
    """Write a tiny model and a tiny judge, and return the settings with which `pretrained` uses them."""
    return {
        "features": [write_tiny_vlm(folder / "vlm", "llava")],
        "judge": write_tiny_siglip(folder / "siglip"),
        "rank": CAREFUL,
        "generate": {"max_words": 5},
    }


@contextmanager
def review_api(project, *words):
    """Run `lstm-ls review`, and yield a function that gets the JSON of a path below api/."""
    with project.start("--port", 0, *words, command="review") as server, requests.Session() as session:
        pattern = r"(http://127\.0\.0\.1:\d+/)#token=(\w+)\n"
        address, token = project.wait_until(lambda: re.search(pattern, project.said()), server).groups()
        session.params, session.trust_env = {"token": token}, False
        yield lambda path: session.get(f"{address}api/{path}").json()


def awaited_candidates(get, scene):
    """Return the candidates that the review page shows for a scene, once it has written them."""
    wait_for(lambda: not get(f"scenes/{scene.key}")["waiting"])
    opened = get(f"scenes/{scene.key}")
    assert opened["problem"] is None
    return opened["candidates"]


def rows_of(project, name="results/custom/captions.csv"):
    with (project / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def scenes_of(project, dataset="custom"):
    with open_table(project / f"results/{dataset}/scenes.sqlite") as table:
        return table.all()


def decide(project, scene, caption):
    """Give a scene a caption in place of its model's, or with None reject it."""
    record(project / "reviews/custom.sqlite", scene.decision(0, caption, None, [scene.caption]))


def retag(path):
    """Change a video's bytes, and none of its pictures."""
    with av.open(path) as source, av.open(draft := path.with_name(f".{path.name}"), "w") as copy:
        copy.metadata["title"] = "X"
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (one for one in source.demux(video=0) if one.dts is not None):
            packet.stream = stream
            copy.mux(packet)
    draft.replace(path)


def write_sounding(path, frames, samples, rate, codec="aac"):
    """A film at 10 frames a second, with mono float32 `samples`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        picture, track = add_video(file, frames.shape[1:3]), file.add_stream(codec, rate, layout="mono")
        for pixels in frames:
            file.mux(picture.encode(av.VideoFrame.from_ndarray(pixels)))
        sound = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
        sound.rate, sound.pts = rate, 0
        file.mux(picture.encode() + track.encode(sound) + track.encode())
    return path
