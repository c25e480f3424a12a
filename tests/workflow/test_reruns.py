"""Reruns through Snakemake. test_graph.py has the whole table of them, on keys and signatures."""

import os
import shutil

import pytest

from lstm_ls.workflow.planning.steps import STAGES
from projects import COLOURS, stored_clips, write_colour
from videofiles import plain_frames, write_video

WEIGHTS = "model/weights.safetensors"
METRICS = "results/custom/metrics.json"
USABLE = {"usable", "split", "vocabulary", "lists", "triplets", "train", "generate", "score", "publish"}
ONE_SHARD = {"catalog": 1, "inventory": 1, "probe": 1, "check": 1, "decode": 1, "extract": 1}


def test_nothing_runs_when_no_result_could_change(project):
    assert project.jobs("all", *(f"all_{stage}" for stage in STAGES)) == {}
    (project / "captions.csv").touch()
    shutil.rmtree(project / ".snakemake")
    project.configure(device="cpu", decode_timeout=5, scratch_gb=1, datasets={"custom": {"shards": 3}})
    with (project / "config.yaml").open("a") as file:
        file.write("# a comment\n")
    assert project.jobs("--cores=1", "--set-threads", "train=3", "--set-resources", "train:mem_mb=9") == {}


def test_a_projects_own_snakemake_profile_adds_to_ours(project):
    (profile := project / "profiles/default/config.yaml").parent.mkdir(parents=True)
    profile.write_text("dry-run: true\n")
    project.configure(decode_timeout=5)
    assert "Nothing to be done" in project.run("--verbose")
    assert "This was a dry-run" in project.run("--verbose", "--forcerun", "report")


def test_the_results_follow_the_selected_experiment_and_going_back_trains_nothing(project):
    first = project.read(METRICS)
    other = {"extends": "siglip2", "seeds": [0, 1], "train": {"epochs": 3}, "generate": {"max_words": 9}}
    project.configure(experiments={"other": other})
    words = (METRICS, "--set", "experiment=other")
    assert (
        project.plan(*words) == project.jobs(*words) == {"train": 2, "generate": 2, "score": 1, "publish": 1}
    )
    assert project.read("results/custom/model/model.json")["generate"]["max_words"] == 9

    metrics = project.read(METRICS)
    one, another = (seed["scores"]["cider"] for seed in metrics["seeds"])
    assert one != another
    assert metrics["scores"]["cider"] == pytest.approx((one + another) / 2)
    best = project / max(metrics["seeds"], key=lambda seed: seed["validation_cider"])["folder"]
    assert (project / "results/custom" / WEIGHTS).read_bytes() == (best / WEIGHTS).read_bytes()

    shutil.rmtree(project / ".snakemake")
    assert project.jobs() == {"publish": 1, "report": 1}
    assert project.read(METRICS) == first


def test_a_video_replaced_by_an_older_file_is_extracted_alone(project):
    before = stored_clips(project)
    video = write_video(project / "clips/red4 é.mov", plain_frames(COLOURS["blue"], 12))
    os.utime(video, (1e9, 1e9))
    assert "train" in project.plan("--set", "datasets.custom.shards=1")  # which must hide no change
    assert project.jobs(METRICS) == ONE_SHARD | dict.fromkeys(USABLE, 1)
    assert [count for name, count in stored_clips(project).items() if name not in before] == [1]
    captions = {one["image_id"]: one["caption"] for one in project.read("results/custom/predictions.json")}
    assert "blue" in captions["red4 é"]
    assert not project.find("work/*/decode/*/*.frames")


def test_an_added_video_is_extracted_alone_and_a_stage_runs_by_its_target(project):
    before = stored_clips(project)
    write_colour(project / "clips/new.mp4", "blue", 7)
    assert project.jobs("all_decode") == {"catalog": 1, "inventory": 1, "probe": 1, "check": 1, "decode": 1}
    assert project.jobs("all_extract") == {"extract": 1}
    assert [count for name, count in stored_clips(project).items() if name not in before] == [1]


def test_a_new_target_can_be_asked_for_beside_an_old_one(project):
    (project / "work/custom/selected/report.txt").unlink()
    (project / "results/custom/report.html").unlink()
    assert project.plan() == {"report": 1}
