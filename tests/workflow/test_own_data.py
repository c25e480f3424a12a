"""Training on a user's clips."""

import shutil

import numpy as np
import pytest

from lstm_ls.cli import main
from lstm_ls.storage.tables import read_table
from projects import COLOURS, QUICK, Project, colour_captions, write_colour
from videofiles import plain_frames, write_video


def test_two_commands_give_a_model_that_has_learnt(trained):
    predictions = trained.read("results/custom/predictions.json")
    assert [one["image_id"] for one in predictions] == sorted(f"{colour}4 é" for colour in COLOURS)
    for one in predictions:
        assert one["caption"] + "." in colour_captions(one["image_id"].removesuffix("4 é"))
    assert sorted(path.name for path in (trained / "results/custom/model").glob("[!.]*")) == [
        "model.json",
        "weights.safetensors",
    ]


def test_missing_and_broken_clips_stop_the_run_or_are_left_out(project):
    (project / "clips/broken.mp4").write_text("not a video")
    (project / "clips/uncaptioned.mp4").touch()
    write_colour(project / "clips/new.mp4", "red", 20)
    with (project / "captions.csv").open("a") as file:
        file.write(
            "broken,A zebra.,train\nabsent.mp4,A yak.,train\n"
            "new,A red wall.,train\nnew,?,train\nsign,-,test\n"
        )

    said = project.run("--keep-going", fails=True)
    cause = said[said.rindex("Error: ") :]
    assert "2 of 23 captioned clips" in cause
    assert "absent: no video file" in cause
    assert "broken: broken.mp4 cannot be decoded" in cause
    assert "rule decode" not in project.log()

    brief = {"train": {"listwise_weight": 0, "epochs": 1}}
    project.configure(datasets={"custom": {"missing_clips": "skip"}}, experiments={"siglip2": brief})
    project.run("results/custom/metrics.json")
    metrics = project.read("results/custom/metrics.json")
    assert (list(metrics["left_out"]), metrics["training_clips"]) == (["absent", "broken"], 13)
    assert "Clips without any caption left out: 1 (sign)" in metrics["notes"]
    assert not {"zebra", "yak"} & set(project.read("results/custom/model/model.json")["words"])
    for file in project.folder.glob("work/custom/vocabulary/*/sentences.parquet"):
        assert not {"broken", "absent"} & set(read_table(file, "sentences")["clip"])


def test_fine_tuning_on_cuts_of_a_long_video_grows_the_vocabulary(project):
    shutil.copytree(project / "results/custom/model", project / "parent")
    colours = [(230, 230, 20), COLOURS["red"]] * 2
    write_video(project / "films/film.mp4", np.concatenate([plain_frames(colour, 10) for colour in colours]))
    (project / "films/captions.csv").write_text(
        "video;start;end;caption;split\nfilm;0;1;A yellow wall at IKEA;train\n"
        "film;1;2,0;A red wall in Paris;train\n"
        "film;00:00:02;00:00:03;A yellow wall at IKEA;test\nfilm;3;;A red wall in Paris;test\n"
    )
    adapted = {"extends": "siglip2", "train": {"init_from": "parent", "epochs": 20, "listwise_weight": 0}}
    film = {"videos": "films", "shards": 1, "split": {"validation": 0}}
    project.configure(experiment="adapted", datasets={"film": film}, experiments={"adapted": adapted})

    target = "results/film/metrics.json"
    said = project.run(target, "--set", "experiments.adapted.model.hidden_size=8", fails=True)
    assert "model.hidden_size: the model has 32, and the experiment 8" in said
    project.run(target)
    assert project.read("results/film/predictions.json") == [
        {"image_id": "film_2_3", "caption": "A yellow wall at IKEA"},
        {"image_id": "film_3_end", "caption": "A red wall in Paris"},
    ]
    old, new = (project.read(f"{folder}/model.json")["words"] for folder in ("parent", "results/film/model"))
    assert new == [*old, "at", "ikea", "yellow"]


def test_imported_features_need_no_videos_and_other_scripts_survive(tmp_path):
    captions = {"a": "一只猫在睡觉。", "b": "Собака бежит.", "c": "Ένα παιδί γελά"}
    names = [f"{letter}{number}" for letter in captions for number in range(2)]
    rows = [f"{name}.mp4,{captions[name[0]]},{'train' if name[1] == '0' else 'val'}\n" for name in names]
    (tmp_path / "captions.csv").write_text("clip,caption,split\n" + "".join(rows), encoding="utf-16")
    np.savez(
        tmp_path / "features.npz", ids=[f"{name}.avi" for name in names], features=np.eye(3).repeat(2, 0)
    )
    project = Project(tmp_path).configure(
        experiment="imported",
        score={"meteor": False},
        datasets={"mine": {"captions": "captions.csv"}},
        experiments={
            "imported": {
                **QUICK,
                "features": [{"file": "features.npz"}],
                "train": {**QUICK["train"], "patience": None, "epochs": 25, "listwise_weight": 0},
            }
        },
    )
    project.run()
    predictions, metrics = (project.read(f"results/mine/{file}.json") for file in ("predictions", "metrics"))
    assert [one["caption"] for one in predictions] == ["一只猫在睡觉", "Собака бежит", "Ένα παιδί γελά"]
    assert (metrics["split"], round(metrics["scores"]["bleu1"])) == ("validation", 100)
    assert "no test clips" in metrics["notes"][0]
    said = project.command("caption", "--model", "results/mine/model", "any.mp4", fails=True).stderr
    assert "trained on imported features" in said


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["init", ".", "--videos", "clips", "--captions", "captions.csv"], "config.yaml exists already"),
        (
            ["init", "new", "--videos", "nowhere", "--captions", "captions.csv"],
            "--videos: nowhere is not a folder",
        ),
        (
            ["init", "new", "--videos", "clips", "--captions", "nothing.csv"],
            "--captions: there is no nothing.csv",
        ),
        (["run", "--set", "epochs"], "write KEY=VALUE"),
        (["run", "-d", "clips", "--set", "experiment=siglip2"], "names a data set"),
        (["run", "-d", "nowhere"], "nowhere: No such file or directory"),
        (["caption", "--model", "clips", "clips/red0.mp4"], "clips is not a model folder"),
        (["caption", "--model", "results/custom/model", "clips", "--format", "srt"], "describes one video"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(trained, monkeypatch, capsys, words, message):
    monkeypatch.chdir(trained.folder)
    before = sorted(trained.folder.iterdir()), (trained / "config.yaml").read_text()
    assert main(words) == 1
    assert message in capsys.readouterr().err
    assert (sorted(trained.folder.iterdir()), (trained / "config.yaml").read_text()) == before


def test_a_misspelt_setting_is_named(trained):
    said = trained.run("--set", "experiments.siglip2.train.epoch=3", fails=True)
    assert "experiments.siglip2.train.epoch: unknown setting (did you mean 'epochs'?)" in said


def test_planning_loads_no_heavy_library(project):
    project.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    # Snakemake's Slurm plugin loads pandas for a report of its own, which would hide an import of ours.
    project.customise("""
        import types
        report = types.SimpleNamespace(create_efficiency_report=None)
        sys.modules["snakemake_executor_plugin_slurm.efficiency_report"] = report
    """)
    loaded = {line.rpartition("|")[2].strip() for line in project.cold().run("-n").splitlines()}
    assert "lstm_ls.workflow.snakefile.launch" in loaded
    assert not loaded & {"torch", "faiss", "pandas", "av"}
