"""Captions that depend on motion, through the DAG: each clip has a reverse with the opposite caption."""

import csv
import json
import shutil

import pytest

from lstm_ls import Captioner, UserError
from lstm_ls.config.sections import merge
from movingpictures import camera_frames
from projects import QUICK, Project
from videofiles import write_video
from weightfiles import write_tiny_siglip

SIDES = ("left", "right")


@pytest.fixture(scope="module")
def panned(tmp_path_factory):
    project, rows = Project(tmp_path_factory.mktemp("pans")), [("clip", "split", "caption")]
    for seed in range(13):
        frames = camera_frames("pans left", seed, 0.2 + seed % 3 / 10)
        for side, some in zip(SIDES, (frames, frames[::-1]), strict=True):
            write_video(project / f"clips/{side}{seed}.mp4", some)
            rows.append((f"{side}{seed}", "test" if seed > 9 else "train", f"The camera pans {side}."))
    with (project / "captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    siglip = write_tiny_siglip(project / "siglip") | {"weights": "siglip"}
    data = {"videos": "clips", "captions": "captions.csv", "shards": 1, "split": {"validation": 0}}
    project.configure(
        experiment="best",
        score={"meteor": False, "reversed": True},
        search={"features": siglip},
        datasets={"custom": data},
        experiments={
            "best": merge(QUICK, {"features": [siglip], "train": {"listwise_weight": 0, "epochs": 3}})
        },
    )
    (project / "said.txt").write_text(project.command("run", "results/custom/metrics.json").stdout)
    return project


def test_best_tells_a_clip_from_its_reverse_by_default(panned):
    captions = {one["image_id"]: one["caption"] for one in panned.read("results/custom/predictions.json")}
    assert captions == {f"{side}{seed}": f"The camera pans {side}" for side in SIDES for seed in (10, 11, 12)}
    backwards = panned.read("results/custom/metrics.json")["reversed"]
    assert (backwards["clips"], backwards["changed"]) == (6, 6)
    assert backwards["captions"]["left10"] == captions["right10"]
    assert "Played backwards, 6 of 6 clips get another caption." in (panned / "said.txt").read_text()


def test_without_the_probe_no_caption_changes_backwards(panned, tmp_path):
    project = panned.copy(tmp_path / "copy").configure(experiments={"best": {"motion_probe": False}})
    project.run("results/custom/metrics.json")
    assert "train" not in project.finished()
    assert project.read("results/custom/metrics.json")["reversed"]["changed"] == 0


def test_a_moved_model_folder_sees_motion_and_misses_its_probe(panned, tmp_path):
    moved = shutil.copytree(panned / "results/custom/model", tmp_path / "moved")
    captioner = Captioner.load(moved)
    for side in SIDES:
        assert captioner.caption(panned / f"clips/{side}11.mp4") == f"The camera pans {side}"
    (moved / "motion.safetensors").unlink()
    with pytest.raises(UserError, match=r"motion\.safetensors is missing"):
        Captioner.load(moved)


def test_a_collection_gets_camera_and_motion_and_search_understands_them(panned, tmp_path):
    project = panned.copy(tmp_path / "copy")
    shutil.copytree(project / "results/custom/model", project / "model")
    project.configure(datasets={"custom": {"model": "model"}})
    project.run("results/custom/captions.csv", "results/custom/index")
    with (project / "results/custom/captions.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 26
    for row in rows:
        assert row["video"].startswith(row["camera"].removeprefix("pans "))
        assert row["caption"] == f"The camera {row['camera']}"
        assert 0.3 < float(row["motion"]) <= 1
    found = json.loads(
        project.command("search", "camera pans left", "--top", "20", "--format", "json").stdout
    )
    assert sorted(one["video"] for one in found) == sorted(f"left{seed}.mp4" for seed in range(13))
