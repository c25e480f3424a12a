"""Miniatures of the known data sets, in their real layouts, through the DAG."""

import shutil
import zipfile

import pytest

import miniatures
from fileserver import Behaviour, serve
from lstm_ls.storage.tables import read_table
from projects import COLOURS, Project, write_colour
from weightfiles import c3d_state, vgg19_state

TARGET = "results/msvd/metrics.json"


def write_videos(paths):
    for number, path in enumerate(paths):
        write_colour(path, list(COLOURS)[number % 4], number)


@pytest.fixture
def mirror(tmp_path):
    """A loopback copy of the Hugging Face download: its folder, its address and its record of requests."""
    folder, behaviour = tmp_path / "mirror", Behaviour()
    videos = miniatures.msvd_huggingface(folder)
    for number, video in enumerate(videos):  # the clips of a split are copies, so only three are extracted
        write_colour(video, "red" if number < 8 else "green" if number < 10 else "blue")
    with zipfile.ZipFile(folder / "MSVD_Videos.zip", "w") as archive:
        for video in videos:
            archive.write(video, video.relative_to(folder))
    with serve(folder, behaviour) as url:
        yield folder, url, behaviour.requests


@pytest.fixture
def offline(tmp_path, mirror):
    """A bare project that can reach nothing but the mirror."""
    _, url, _ = mirror
    environment = {
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    return Project(tmp_path / "project", environment=environment).configure(
        score={"meteor": False},
        datasets={"msvd": {"shards": 1, "sources": {"huggingface": url, "utexas": None}}},
        backbones={"c3d": {"url": f"{url}/c3d.pth"}},
    )


def test_the_paper_experiment_from_the_download_to_the_scores(tmp_path, mirror, offline):
    import torch

    torch.save(c3d_state(), mirror[0] / "c3d.pth")
    torch.save(vgg19_state(), tmp_path / "vgg19.pth")
    offline.configure(
        backbones={"vgg19": {"weights": str(tmp_path / "vgg19.pth"), "frames": 1}},
        experiments={"paper": {"train": {"epochs": 1, "min_batches": 1}}},
    )
    offline.run(TARGET)

    metrics, card = offline.read(TARGET), offline.read("results/msvd/model/model.json")
    assert (metrics["experiment"], metrics["clips"], metrics["training_clips"]) == ("paper", 3, 8)
    assert [source["family"] for source in card["features"]] == ["vgg19", "c3d"]
    assert (card["feature_size"], card["model"]["hidden_size"]) == (8192, 1024)
    predictions = offline.read("results/msvd/predictions.json")
    assert [result["image_id"] for result in predictions] == miniatures.MSVD_NAMES[10:]
    assert offline.plan(TARGET) == {}
    shutil.rmtree(tmp_path)  # a gigabyte of weights


def test_missing_weights_stop_the_run_before_the_download(mirror, offline):
    said = offline.cold().run(
        TARGET, "--set", "experiments.paper.features=[vgg19]", "--cores=8", "--max-threads=8", fails=True
    )
    cause = said[said.rindex("Error: ") :]
    assert "https://huggingface.co/timm/vgg19.tv_in1k" in cause
    assert "backbones: {vgg19: {weights: PATH}}" in cause
    assert "experiment=siglip2" in cause
    assert mirror[2] == []


def test_missing_java_stops_the_run_before_any_job(tmp_path, mirror, offline):
    (tmp_path / "bin").mkdir()
    for program in ("bash", "which"):  # Snakemake's Slurm plugin needs the second
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    offline.environment |= {"PATH": str(tmp_path / "bin"), "JAVA_HOME": ""}
    assert "meteor: false" in offline.run(TARGET, "--set", "score.meteor=true", fails=True)
    assert not list(offline.folder.glob("work/msvd/*/*/*.log"))


def test_the_clips_of_mvad_lsmdc_and_msrvtt_find_their_videos(tmp_path, tiny):
    """From there on, no stage knows a data set's layout."""
    names = ("mvad", "lsmdc", "msrvtt")
    project = Project(tmp_path).configure(
        experiment="tiny",
        score={"meteor": False},
        datasets={name: {"shards": 1} for name in names},
        experiments={"tiny": {"features": [tiny]}},
    )
    assert "there is no folder data/mvad" in project.run("results/mvad/metrics.json", fails=True)
    videos = {name: getattr(miniatures, name)(tmp_path / "data" / name) for name in names}
    for paths in videos.values():
        write_videos(paths)
    project.run(*(f"results/{name}/metrics.json" for name in names), "--until", "check")
    for name in names:
        clips = read_table(*project.find(f"work/{name}/catalog/*/clips.parquet"), "clips")
        checked = read_table(*project.find(f"work/{name}/check/*/clips.parquet"), "checked")
        assert clips["split"].value_counts().to_dict() == {"train": 8, "validation": 2, "test": 3}
        assert list(clips["clip"][clips["split"] == "test"]) == [video.stem for video in videos[name][10:]]
        assert checked["key"].nunique() == 13 and set(checked["problem"]) == {""}
