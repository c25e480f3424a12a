"""After an edit, what a run plans and what it then does."""

import os
import shutil
import signal
import subprocess
import time

import pytest
import yaml

from lstm_ls.features import store
from projects import write_colour

WEIGHTS = "model/weights.safetensors"
SCORE = {"generate", "score", "publish", "report"}
LISTS = {"neighbours", "triplets", "train", *SCORE}
CAPTIONS = {"catalog", "check", "usable", "pool", "vocabulary", *LISTS}
ONE_SHARD = {"inventory": 1, "probe": 1, "decode": 1, "extract": 1}


def video_jobs(plan):
    return {rule: count for rule, count in plan.items() if rule in ONE_SHARD}


def stored(project):
    """The number of clips in each segment of the feature store."""
    return {
        path.name: len(list(store.read_segment(path)))
        for path in project.folder.glob("cache/features/*/*.zarr")
    }


def test_nothing_runs_when_no_result_could_change(project):
    (project / "captions.csv").touch()
    shutil.rmtree(project / ".snakemake")
    project.configure(device="cpu", decode_timeout=5, datasets={"custom": {"shards": 3}})
    assert project.plan() == {}


@pytest.mark.parametrize(("setting", "rules"), [("generate.beam_size=2", SCORE), ("lists.k=2", LISTS)])
def test_a_setting_runs_its_stage_and_those_after(project, setting, rules):
    assert set(project.plan("--set", f"experiments.siglip2.{setting}")) == rules
    assert set(project.plan()) <= {"publish", "report"}


def test_a_caption_edit_runs_no_video_work(project):
    file = project / "captions.csv"
    file.write_text(file.read_text().replace("There is", "We see"))
    assert set(project.plan()) == CAPTIONS


def test_a_new_split_seed_runs_no_video_work(project):
    assert set(project.plan("--set", "datasets.custom.split.seed=1")) == CAPTIONS


def test_a_second_backbone_leaves_the_first_alone(project):
    (tiny,) = yaml.safe_load((project / "config.yaml").read_text())["experiments"]["siglip2"]["features"]
    project.configure(experiments={"siglip2": {"features": [tiny, {**tiny, "frames": 3}]}})
    assert video_jobs(project.plan()) == {"decode": 2, "extract": 2}


def test_a_video_replaced_by_an_older_file_is_extracted_alone(project):
    before = stored(project)
    video = write_colour(project / "clips/red4 é.mov", "blue", 7)
    os.utime(video, (1e9, 1e9))
    assert video_jobs(project.plan()) == ONE_SHARD
    project.run()
    assert [count for name, count in stored(project).items() if name not in before] == [1]
    captions = {one["image_id"]: one["caption"] for one in project.read("results/custom/predictions.json")}
    assert "blue" in captions["red4 é"]
    assert not list(project.folder.glob("work/*/decode/*/*.frames"))


def test_a_new_number_of_shards_hides_no_change(project):
    write_colour(project / "clips/red0.mp4", "blue", 7)
    assert "train" in project.plan("--set", "datasets.custom.shards=1")


def test_the_short_targets_follow_the_selected_experiment(project):
    first = project.read("results/custom/metrics.json")
    project.configure(experiments={"short": {"extends": "siglip2", "generate": {"max_words": 2}}})
    project.run("--set", "experiment=short")
    assert {len(one["caption"].split()) for one in project.read("results/custom/predictions.json")} == {2}
    assert project.read("results/custom/model/model.json")["generate"]["max_words"] == 2
    shutil.rmtree(project / ".snakemake")
    assert "rule generate" not in project.run()
    assert project.read("results/custom/metrics.json") == first


def test_several_seeds_give_their_mean_and_their_best(project):
    briefly = {"epochs": 3}
    project.configure(experiments={"siglip2": {"seeds": [0, 1], "train": briefly}}).run()
    metrics = project.read("results/custom/metrics.json")
    first, second = (seed["scores"]["cider"] for seed in metrics["seeds"])
    assert first != second
    assert metrics["scores"]["cider"] == pytest.approx((first + second) / 2)
    best = max(metrics["seeds"], key=lambda seed: seed["validation_cider"])
    assert (project / "results/custom" / WEIGHTS).read_bytes() == (
        project / best["folder"] / WEIGHTS
    ).read_bytes()


def kill_in_training(project, *words):
    """Start a run, kill it and its jobs once there is a checkpoint, and release its lock."""
    command = [project.program, "run", *words]
    with subprocess.Popen(
        command, cwd=project.folder, env=os.environ | project.environment, start_new_session=True
    ) as run:
        while not any(project.folder.glob("work/custom/train/*/checkpoints/previous.safetensors")):
            assert run.poll() is None
            time.sleep(0.005)
        os.killpg(run.pid, signal.SIGKILL)
    project.run("--unlock")


def test_a_killed_training_resumes_to_the_same_weights(project):
    (file,) = project.folder.glob(f"work/custom/train/*/{WEIGHTS}")
    weights, words = file.read_bytes(), ("--forcerun", "train", "--until", "train")
    kill_in_training(project, *words)
    assert "Training resumes after" in project.run(*words)
    assert file.read_bytes() == weights
    assert not list(project.folder.glob("work/custom/train/*/checkpoints"))


def test_a_caption_edited_after_a_kill_starts_training_anew(project):
    file = project / "captions.csv"
    file.write_text(file.read_text().replace("A red wall in Paris", "In Paris a red wall", 1))
    kill_in_training(project)
    assert set(project.plan()) == {"train", *SCORE}
    file.write_text(file.read_text().replace("A blue wall in Paris", "In Paris a blue wall", 1))
    said = project.run("--until", "train")
    assert "was made from other data" in said
    assert "Training resumes" not in said


def test_damaged_features_are_named_and_then_made_again(project):
    pooled = next(project.folder.glob("work/custom/pool/*/pooled.zarr/videos/c/0/0"))
    before = pooled.read_bytes()
    next(project.folder.glob("cache/features/*/*.zarr/rows/c/0/0")).unlink()
    assert "missing or damaged" in project.run("--forcerun", "pool", fails=True)
    project.run("--forcerun", "pool", "--until", "pool")
    assert pooled.read_bytes() == before


def test_a_new_target_can_be_asked_for_beside_an_old_one(project):
    (project / "work/custom/selected/report.txt").unlink()
    (project / "results/custom/report.html").unlink()
    assert project.plan() == {"report": 1}
