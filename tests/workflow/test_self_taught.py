"""Learning with no captions, as an experiment and in a collection, with a tiny random model and judge."""

import json
import os
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from defaults import experiment
from films import (
    awaited_candidates,
    decide,
    review_api,
    scenes_of,
    scenes_project,
    tiny_pretrained,
    write_film,
)
from lstm_ls import Captioner
from lstm_ls.captioning.default_model import untrained_model
from lstm_ls.config.files import read_yaml
from lstm_ls.features import store
from lstm_ls.features.spec import store_name
from lstm_ls.storage.tables import read_table
from lstm_ls.workflow.jobs.files import read_spec
from projects import COLOURS, Project

METRICS, MODEL = "results/custom/metrics.json", "results/custom/model"
SAMPLED = 3
TRAIN = {"epochs": 2, "learning_rate": 0.05, "listwise_weight": 0, "neighbour_share": 0}


def teacher(settings, folder):
    """The careful model before any training."""
    untrained_model(experiment(extends="pretrained", **settings)).write(folder)
    return Captioner.load(folder)


def test_the_experiment_learns_its_own_ranked_lists_and_reads_no_caption(tmp_path):
    splits = {**dict.fromkeys(COLOURS, "train"), 120: "test"}
    for colour in splits:
        write_film(tmp_path / f"clips/{colour}.mp4", [(colour, 6), (200, 3)])
    rows = "".join(f"{colour}.mp4,A {colour} wall,{split}\n" for colour, split in splits.items())
    (table := tmp_path / "labels.csv").write_text(f"clip,caption,split\n{rows}")
    settings = tiny_pretrained(tmp_path)
    training = {"lists": {"clips": SAMPLED, "k": 3}, "train": TRAIN | {"listwise_weight": 0.5}}
    project = Project(tmp_path).configure(
        experiment="self_taught",
        experiments={"self_taught": settings | training},
        datasets={
            "custom": {"videos": "clips", "captions": table.name, "shards": 1, "split": {"validation": 0}}
        },
        score={"meteor": False},
    )
    assert {"sample", "caption", "judged", "lists", "triplets", "train"} <= project.jobs(METRICS).keys()

    lists = read_table(*project.find("work/custom/lists/*/lists.parquet"), "lists")
    assert set(lists["source"]) == {"judge"} and set(lists["clip"]) < COLOURS.keys()
    assert lists["clip"].nunique() == SAMPLED
    before = teacher(settings, tmp_path / "teacher")
    for clip, own in lists.groupby("clip"):
        (result,) = before.describe(project / f"clips/{clip}.mp4")
        ranking = own.sort_values("score", ascending=False)["sentence"]
        assert list(ranking) == [caption for caption, _ in result.candidates[:3]]

    (predicted,), video = project.read("results/custom/predictions.json"), project / "clips/120.mp4"
    quick, careful = Captioner.load(project / MODEL), Captioner.load(project / MODEL, effort="careful")
    assert [(one.family, one.views) for one in quick.reader.backbones] == [("vlm", 1)]
    assert [(one.family, one.views) for one in careful.reader.backbones] == [("vlm", 3), ("siglip", 1)]
    assert quick.caption(video) == predicted["caption"]
    assert len(next(careful.describe(video)).candidates) > 1

    weights = (project / MODEL / "weights.safetensors").read_bytes()
    assert learnt(project / MODEL).any()
    table.write_text(table.read_text().replace(" wall,train", " door that is shut,train"))
    shutil.rmtree(project / "work/custom/train")
    assert {"catalog", "train"} <= project.jobs(METRICS).keys()
    assert (project / MODEL / "weights.safetensors").read_bytes() == weights


def learnt(folder):
    """The half of an adapter's weights that starts at 0, as one vector."""
    weights = load_file(folder / "weights.safetensors")
    return np.concatenate([weights[name].ravel() for name in sorted(weights) if "lora_B" in name])


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    write_film(folder / "videos/long.mp4", [((10 * n + 30, 20, 200), 10) for n in range(22)])
    project = scenes_project(folder).configure(
        datasets={"custom": {"self_taught": True, "search": False}},
        scenes={"detector": None, "longest": 1},
        experiments={"self_taught": {"lists": {"clips": SAMPLED}, "train": TRAIN}},
        review={"train": {"epochs": 1, "learning_rate": 0.002, "clips_per_batch": 4}},
    )
    project.run()
    return project


@pytest.fixture
def archive(taught, tmp_path):
    return taught.copy(tmp_path / "copy")


def latest(project, pattern):
    return max(project.find(f"work/custom/{pattern}"), key=os.path.getmtime)


def sample_of(project):
    return set(read_table(latest(project, "sample/*/clips.parquet"), "clips")["key"])


def student(project):
    return latest(project, "train/*/model")


def test_only_the_sample_is_extracted_with_three_views_and_by_the_judge(taught):
    specs = map(read_spec, taught.find("work/custom/weights/*/backbone.json"))
    stored = {
        (one.family, one.views): set(store.index(taught / "cache/features" / store_name(one)))
        for one in specs
    }
    sample, every = sample_of(taught), {one.key for one in scenes_of(taught)}
    assert stored == {("vlm", 3): sample, ("siglip", 1): sample, ("vlm", 1): every, ("motion", 1): every}
    assert (len(sample), len(every), taught.plan()) == (SAMPLED, 22, {})


def test_the_sample_keeps_its_careful_captions_and_the_rest_are_the_adapted_models(taught, tmp_path):
    before = teacher(read_yaml(taught / "config.yaml")["experiments"]["pretrained"], tmp_path / "teacher")
    scenes, sample = scenes_of(taught), sample_of(taught)
    assert {one.key for one in scenes if one.alternatives} == sample

    def captions(captioner, scenes):
        clips = captioner.reader.read([one.span(taught / "videos") for one in scenes])
        return [found[0].caption for found in captioner.candidates(clips)]

    careful, rest = (
        [one for one in scenes if one.key in sample],
        [one for one in scenes if one.key not in sample],
    )
    assert [one.caption for one in careful] == captions(before, careful)
    untaught = Captioner.load(tmp_path / "teacher", effort="quick")
    assert [one.caption for one in rest] != captions(untaught, rest)


def test_its_review_page_has_the_samples_candidates_and_writes_the_others(archive):
    scenes = scenes_of(archive)
    careful, quick = (next(one for one in scenes if bool(one.alternatives) == has) for has in (True, False))
    with review_api(archive) as get:
        assert get(f"scenes/{careful.key}")["candidates"] == [
            careful.caption,
            *json.loads(careful.alternatives),
        ]
        own, *others = awaited_candidates(get, quick)
    assert own == quick.caption and others


def test_an_added_video_and_a_first_review_change_neither_the_sample_nor_the_model(archive, taught):
    write_film(archive / "videos/new.mp4", [((200, 10 * n, 20), 10) for n in range(18)])
    decide(archive, scenes_of(archive)[0], "A wall")
    archive.command("clean", "--remove")
    archive.configure(review={"learn": False}).run()
    scenes = scenes_of(archive)
    assert sorted(one.key for one in scenes)[:SAMPLED] != sorted(
        sample_of(taught)
    )  # as a new project chooses
    assert sample_of(archive) == sample_of(taught)
    assert np.array_equal(learnt(student(archive)), learnt(student(taught)))
    assert scenes[:22] == scenes_of(taught) and all(one.caption for one in scenes[22:])


def test_reviews_change_no_caption_until_they_have_fine_tuned_the_self_taught_adapter(archive):
    before, reviewed = scenes_of(archive), archive / "results/custom/reviewed"
    waiting = [next(one for one in before if bool(one.alternatives) == has) for has in (True, False)]
    first, *others = (one for one in before if one not in waiting)
    decide(archive, first, "A wall")
    archive.run()
    assert archive.read(reviewed / "verdict.json")["model"] == 0 and scenes_of(archive) == before

    for scene in others:
        decide(archive, scene, "A wall")
    archive.run()
    assert archive.read(reviewed / "verdict.json")["model"] == 1
    start, end = learnt(student(archive)), learnt(reviewed / "model")
    assert 0 < np.linalg.norm(end - start) < np.linalg.norm(start) / 2
    assert not any(one.alternatives for one in scenes_of(archive))  # the new model captions the sample too
