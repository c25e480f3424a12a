"""A whole project, with every stored format, as commit 88f8fae left it. Never write that archive again."""

import json
import os
import shutil

import pytest

from films import rows_of
from leaks import quoted_captions
from lstm_ls import Captioner
from projects import CHECKOUT, Project, stored_clips

RESULTS, ARCHIVE = "results/custom", "results/archive/captions.csv"


def unpacked(folder):
    shutil.unpack_archive(CHECKOUT / "tests/released/project.tar.xz", folder, filter="data")
    return Project(folder)


@pytest.fixture
def released(tmp_path):
    return unpacked(tmp_path / "project")


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The project after the first run of this release, which includes what `compare` asked for."""
    project = unpacked(tmp_path_factory.mktemp("upgraded"))
    advice = project.command("compare", "imported", "imported", fails=True).stderr
    project.run(f"{RESULTS}/metrics.json", *advice.partition("lstm-ls run ")[2].split())
    return project


def listed_runs(project):
    return {run["run"] for run in json.loads(project.command("runs", "--format", "json").stdout)}


def test_its_model_folder_gives_the_same_captions(released, monkeypatch):
    monkeypatch.chdir(released.folder)
    shutil.copytree("siglip", f"{RESULTS}/model/backbones/siglip2")
    found = Captioner.load(f"{RESULTS}/model").describe("clips")
    for result, then in zip(found, released.read("captions.json"), strict=True):
        assert (result.path, result.caption) == (then["path"], then["caption"])
        assert dict(result.candidates) == pytest.approx(
            {one["caption"]: one["score"] for one in then["candidates"]}, abs=1e-3
        )

    before, segments = rows_of(released, ARCHIVE), stored_clips(released)
    released.run(ARCHIVE)
    motion = stored_clips(released, "motion")  # which that release did not have
    assert "caption" in released.finished() and stored_clips(released) == segments | motion
    assert sum(motion.values()) == 10
    assert [(row["video"], row["caption"]) for row in rows_of(released, ARCHIVE)] == [
        (row["video"], row["caption"]) for row in before
    ]


def test_the_first_run_extracts_only_motion_and_gives_the_same_captions(released, upgraded):
    motion = stored_clips(upgraded, "motion")
    assert stored_clips(upgraded) == stored_clips(released) | motion and sum(motion.values()) == 10
    assert upgraded.read(f"{RESULTS}/predictions.json") == released.read(f"{RESULTS}/predictions.json")


def test_its_run_is_made_again_with_checked_scores_and_without_the_training_captions(released, upgraded):
    captions = [(released / "captions.csv").read_text()]
    assert quoted_captions(released / RESULTS / "model", captions)
    assert quoted_captions(upgraded / RESULTS / "model", captions) == {}
    warnings = upgraded.read(f"{RESULTS}/metrics.json")["score_warnings"]
    assert "Too few clips were scored: 2." in " ".join(warnings)


def test_its_runs_are_listed_and_join_the_history(released, upgraded):
    assert listed_runs(released) == {"best", "imported"}
    now = {upgraded.read(f"{RESULTS}/{folder}/metrics.json")["run"] for folder in (".", "runs/imported")}
    assert listed_runs(upgraded) == now
    (kept,) = upgraded.find(f"{RESULTS}/replaced/*/metrics.json")
    assert kept.read_bytes() == (released / RESULTS / "metrics.json").read_bytes()
    assert "[+0.0, +0.0]" in upgraded.command("compare", "imported", "imported").stdout
    table = (upgraded / RESULTS / "runs/imported/clips.csv").read_text(encoding="utf-8-sig")
    assert table.startswith("clip,prediction,bleu1,bleu2,bleu3,bleu4,rouge_l,cider,reference_1")


def test_a_damaged_reranker_is_trained_again(upgraded, tmp_path):
    project = upgraded.copy(tmp_path / "copy")
    reranker = max(project.find("work/custom/rank/*/ranker.safetensors"), key=os.path.getmtime)
    times = reranker.stat()
    reranker.write_bytes(reranker.read_bytes()[:-1] + b"?")  # which only the checksum shows
    os.utime(reranker, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert project.plan("all_rank") == {"rank": 1}
