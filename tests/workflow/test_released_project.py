"""A whole project, with every stored format, as commit 88f8fae left it. Never write that archive again."""

import json
import os
import shutil
import tarfile

import pytest

from leaks import quoted_captions
from lstm_ls import Captioner
from projects import CHECKOUT, Project, stored_clips

TARGETS = [f"results/custom/{name}" for name in ("metrics.json", "report.html", "runs/imported/metrics.json")]
TABLE = "results/custom/studies/mine/table.csv"


@pytest.fixture
def released(tmp_path):
    with tarfile.open(CHECKOUT / "tests/released/project.tar.xz") as archive:
        archive.extractall(tmp_path / "project", filter="data")
    return Project(tmp_path / "project")


def test_its_finished_work_is_found(released):
    """Up to training and captioning, whose versions have been raised since."""
    again = {"train", "rank", "generate", "score", "publish", "publish_run", "report", "tabulate"}
    assert released.plan(*TARGETS, TABLE).keys() == again
    assert released.plan("results/archive/captions.csv") == {"caption": 1, "publish_captions": 1}


def test_its_run_is_made_again_with_checked_scores_and_without_the_training_captions(released):
    folder, captions = released / "results/custom/model", [(released / "captions.csv").read_text()]
    assert quoted_captions(folder, captions)
    released.run(TARGETS[0])
    assert quoted_captions(folder, captions) == {}
    assert "Too few clips were scored: 2." in " ".join(released.read(TARGETS[0])["score_warnings"])


def test_its_model_folder_gives_the_same_captions(released, monkeypatch):
    monkeypatch.chdir(released.folder)
    shutil.copytree("siglip", "results/custom/model/backbones/siglip2")
    found = Captioner.load("results/custom/model").describe("clips")
    for result, then in zip(found, released.read("captions.json"), strict=True):
        assert (result.path, result.caption) == (then["path"], then["caption"])
        assert dict(result.candidates) == pytest.approx(
            {one["caption"]: one["score"] for one in then["candidates"]}, abs=1e-3
        )


def test_new_work_builds_on_its_files(released):
    before, segments = released.read("results/custom/predictions.json"), stored_clips(released)
    assert released.jobs(TARGETS[0]).keys() == {"train", "rank", "generate", "score", "publish"}
    assert released.read("results/custom/predictions.json") == before
    changed = ("--set", "experiments.imported.train.epochs=2")
    assert released.jobs(TARGETS[2], *changed).keys() == {"train", "generate", "score", "publish_run"}
    released.run("all_pool", "--forcerun", "usable")
    assert stored_clips(released) == segments


def test_an_edit_since_then_is_noticed(released):
    file = released / "captions.csv"
    file.write_text(file.read_text().replace("There is", "We see"))
    assert {"catalog", "train"} <= released.plan(TARGETS[0]).keys()
    assert "extract" not in released.plan(TARGETS[0])


def test_a_damaged_ranker_is_learnt_again(released):
    shutil.rmtree(released / "work/custom/rank")
    released.run("all_rank")
    (ranker,) = released.find("work/custom/rank/*/ranker.safetensors")

    def damage(content):
        times = ranker.stat()
        ranker.write_bytes(content)
        os.utime(ranker, ns=(times.st_atime_ns, times.st_mtime_ns))

    damage(ranker.read_bytes()[:100])
    assert released.jobs("all_rank") == {"rank": 1}
    damage(ranker.read_bytes()[:-1] + b"?")  # which only the checksum shows
    assert released.plan("all_rank") == {"rank": 1}


def test_its_runs_are_listed_and_join_the_history(released):
    def listed():
        return [run["run"] for run in json.loads(released.command("runs", "--format", "json").stdout)]

    (selected,) = set(listed()) - {"imported"}
    advice = released.command("compare", "imported", "imported", fails=True).stderr
    jobs = released.jobs(*advice.partition("lstm-ls run ")[2].split())
    assert jobs == {"train": 1, "generate": 1, "score": 1, "publish_run": 1}
    assert sorted(listed()) == sorted([selected, released.read(TARGETS[2])["run"]])
    assert "[+0.0, +0.0]" in released.command("compare", "imported", "imported").stdout
    table = (released / "results/custom/runs/imported/clips.csv").read_text(encoding="utf-8-sig")
    assert table.startswith("clip,prediction,bleu1,bleu2,bleu3,bleu4,rouge_l,cider,reference_1")
