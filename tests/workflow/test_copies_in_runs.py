"""Copies and twins in a rerun and in folds, and clips that change their split."""

import logging
import shutil

import pandas as pd
import pytest

from lstm_ls.config.load import load_config
from lstm_ls.data.selections import Part, fold
from lstm_ls.workflow.jobs import Job
from lstm_ls.workflow.jobs.catalog import catalog
from lstm_ls.workflow.planning.graph.features import catalog_step
from lstm_ls.workflow.planning.plan import Plan
from videofiles import numbered_frames, write_video

pytestmark = pytest.mark.quick


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Plans the catalog's job anew."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clips").mkdir()
    for name in "abc":
        (tmp_path / f"clips/{name}.mp4").write_text(name)
    (tmp_path / "captions.csv").write_text("clip,caption\na,x\nb,x\nc,x\n")
    config = load_config({"datasets": {"mine": {"videos": "clips", "captions": "captions.csv"}}})
    return lambda: Job(Plan(config), catalog_step("mine", config.datasets["mine"]), None, 1)


def test_a_rerun_notices_a_file_that_becomes_or_stops_being_a_copy(job, tmp_path):
    def signature():
        return job().plan.signature(job().step, None)

    before = signature()
    shutil.copy2("clips/a.mp4", "clips/b.mp4")
    assert signature() != before
    (tmp_path / "clips/b.mp4").write_text("d")
    assert signature() == before


def test_a_rerun_names_the_clips_that_change_their_split(job, tmp_path, caplog):
    def run(splits):
        rows = (f"{name},x,{split}\n" for name, split in zip("abc", splits, strict=True))
        (tmp_path / "captions.csv").write_text("clip,caption,split\n" + "".join(rows))
        with caplog.at_level(logging.WARNING):
            catalog(job(), *(tmp_path / "out" / name for name in ("clips", "captions", "notes")))
        return caplog.text

    assert not run(["train", "val", "test"])
    assert "change their split: 1\n  a: train to test" in run(["test", "val", "test"])


def test_folds_of_one_source_keep_copies_together():
    keys = list("abcdefabcdef")
    table = pd.DataFrame({"source": "film", "start": float("nan"), "split": "train", "key": keys})
    folds = [fold(Part(table, pd.DataFrame()), number, 2) for number in range(2)]
    assert ["".join(one.clips.query("split == 'test'")["key"]) for one in folds] == ["abcabc", "defdef"]
    assert all(one.folds_share_sources for one in folds)


def test_a_rerun_joins_a_file_that_is_replaced_by_a_twin(job, tmp_path):
    def run():
        catalog(job(), *(tmp_path / "out" / name for name in ("clips", "captions", "notes")))
        return job().plan.signature(job().step, None), pd.read_parquet("out/clips")["source"].nunique()

    write_video("clips/a.mp4", numbered_frames(12))
    before, sources = run()
    assert sources == 3
    write_video("clips/b.mp4", numbered_frames(12)[::-1])
    after, sources = run()
    assert after != before and sources == 2
