"""The table of reruns in docs/reruns.md. `jobs` compares what a run does with what `-n` said."""

import os
import shutil

import pytest
import yaml

from lstm_ls.workflow.planning.steps import STAGES
from projects import stored_clips as stored
from projects import write_colour

WEIGHTS = "model/weights.safetensors"
METRICS = "results/custom/metrics.json"
SCORE = {"generate", "score", "publish"}
TRAIN = {"train", *SCORE}
LISTS = {"neighbours", "triplets", *TRAIN}
POOL = {"usable", "pool", "vocabulary", *LISTS}
CAPTIONS = {"catalog", "check", *POOL}
ONE_SHARD = {"inventory": 1, "probe": 1, "decode": 1, "extract": 1}


def video_jobs(plan):
    return {rule: count for rule, count in plan.items() if rule in ONE_SHARD}


def test_nothing_runs_when_no_result_could_change(project):
    assert project.jobs() == {}
    (project / "captions.csv").touch()
    shutil.rmtree(project / ".snakemake")
    project.configure(device="cpu", decode_timeout=5, scratch_gb=1, datasets={"custom": {"shards": 3}})
    with (project / "config.yaml").open("a") as file:
        file.write("# a comment\n")
    assert project.jobs("--cores=1", "--set-threads", "train=3", "--set-resources", "train:mem_mb=9") == {}


@pytest.mark.parametrize(
    ("setting", "rules"),
    [
        ("generate.beam_size=2", SCORE),
        ("model.hidden_size=16", TRAIN),
        ("train.learning_rate=0.01", TRAIN),
        ("seeds=[1]", TRAIN),
        ("lists.k=2", LISTS),
    ],
)
def test_a_setting_runs_its_stage_and_those_after_and_putting_it_back_is_free(project, setting, rules):
    before = project.read(METRICS)
    assert set(project.jobs(METRICS, "--set", f"experiments.siglip2.{setting}")) == rules
    assert project.jobs(METRICS) == {"publish": 1}
    assert project.read(METRICS) == before


@pytest.mark.parametrize(("old", "new"), [("There is", "We see"), ("Paris.,val", "Paris.,train")])
def test_a_captions_text_or_split_runs_no_video_work(project, old, new):
    file = project / "captions.csv"
    file.write_text(file.read_text().replace(old, new, 2))
    assert set(project.jobs(METRICS)) == CAPTIONS


def test_a_new_split_seed_runs_no_video_work(project):
    assert set(project.plan(METRICS, "--set", "datasets.custom.split.seed=1")) == CAPTIONS


def test_a_second_backbone_leaves_the_first_alone(project):
    before = stored(project)
    (tiny,) = yaml.safe_load((project / "config.yaml").read_text())["experiments"]["siglip2"]["features"]
    project.configure(experiments={"siglip2": {"features": [tiny, {**tiny, "frames": 3}]}})
    assert project.jobs(METRICS) == {"weights": 1, "decode": 2, "extract": 2} | dict.fromkeys(POOL, 1)
    assert sum(count for name, count in stored(project).items() if name not in before) == 20


def test_an_added_video_is_extracted_alone(project):
    before = stored(project)
    write_colour(project / "clips/new.mp4", "blue", 7)
    assert project.jobs(METRICS) == ONE_SHARD | dict.fromkeys(CAPTIONS, 1)
    assert [count for name, count in stored(project).items() if name not in before] == [1]


@pytest.mark.parametrize(("stage", "rules"), [("generate", SCORE), ("decode", {"decode", "extract", *POOL})])
def test_a_raised_version_runs_its_stage_and_those_after(project, stage, rules):
    before = stored(project)
    project.customise(f"""
        from dataclasses import replace
        from lstm_ls.workflow.planning.steps import STAGES
        STAGES[{stage!r}] = replace(STAGES[{stage!r}], version=99)
    """)
    assert set(project.jobs(METRICS)) == rules
    assert sum(stored(project).values()) == sum(before.values()) * (2 if stage == "decode" else 1)


def test_a_stage_runs_or_is_forced_alone_by_its_target(project):
    assert project.jobs(*(f"all_{stage}" for stage in STAGES)) == {}
    assert project.jobs("all_triplets", "--forcerun", "triplets") == {"triplets": 1}
    assert project.plan("all_train", "--set", "experiments.siglip2.seeds=[1, 2]") == {"train": 2}
    write_colour(project / "clips/red0.mp4", "blue", 7)
    assert project.jobs("all_decode") == {"inventory": 1, "probe": 1, "check": 1, "decode": 1}
    assert project.jobs("all_extract") == {"extract": 1}


def test_a_video_replaced_by_an_older_file_is_extracted_alone(project):
    before = stored(project)
    video = write_colour(project / "clips/red4 é.mov", "blue", 7)
    os.utime(video, (1e9, 1e9))
    assert project.jobs(METRICS) == ONE_SHARD | dict.fromkeys(CAPTIONS - {"catalog"}, 1)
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
    assert set(project.jobs()) == {"publish", "report"}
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


def test_a_new_target_can_be_asked_for_beside_an_old_one(project):
    (project / "work/custom/selected/report.txt").unlink()
    (project / "results/custom/report.html").unlink()
    assert project.plan() == {"report": 1}
