"""What a release stored must open in every later one. Never write the files in released/ again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from lstm_ls.captioning.writer import Writer

from lstm_ls import Captioner
from lstm_ls.captioning.card import read_card, write_card
from lstm_ls.config.load import load_config
from lstm_ls.config.settings import Pool
from lstm_ls.features.pooling import pool_store
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.workflow.jobs.files import store_name
from lstm_ls.workflow.planning.plan import Plan

SHORT = "Write a very short caption for this video: who is doing what?"


@pytest.fixture
def version_1(tmp_path):
    return shutil.copytree(Path(__file__).parent / "released/1", tmp_path / "1")


def test_a_model_folder_gives_the_same_captions(version_1):
    found = Writer.load(version_1 / "model", torch.device("cpu"))(np.eye(2, dtype=np.float32))
    assert [best[0].caption for best in found] == ["A cat in Paris", "A dog"]


def test_a_model_folder_with_concept_scores_and_a_ranker_gives_the_same_captions():
    writer = Writer.load(Path(__file__).parent / "released/2/model", torch.device("cpu"))
    cat, dog = writer(np.eye(2, dtype=np.float32))
    assert (cat[0], dog[0].caption) == (("A cat", pytest.approx(-0.4178, abs=1e-3)), "A dog in Paris")


def test_a_model_folder_with_an_adapter_and_a_partner_gives_the_same_candidates(tmp_path):
    """Its tiny random backbones lie in the folder."""
    shutil.unpack_archive(Path(__file__).parent / "released/3.tar.xz", tmp_path)
    (red,) = Captioner.load(tmp_path / "model").describe(tmp_path / "red.mov")
    assert red.caption == "A red wall in Paris."
    assert red.candidates[1] == ("There is a red wall in Paris.", pytest.approx(-16.24, abs=0.5))


def test_a_backbone_finds_its_feature_store(version_1):
    (description,) = read_card(version_1 / "model").features
    store = version_1 / "features" / store_name(description)
    assert pool_store([store], ["b", "a"], Pool(normalise=False), 1).tolist() == [[5, 6], [2, 3]]
    assert store_name(description, "cuda") != store.name


@pytest.mark.parametrize(
    ("prompt", "max_words", "expected"),
    [
        (None, 16, (SHORT, None, 16)),
        ("Why?", 16, ("Why?", None, 120)),  # the default limit had cut its answers
        (None, 9, (SHORT, 9, 16)),
    ],
)
def test_an_untuned_card_of_version_3_gains_its_prompt(tmp_path, prompt, max_words, expected):
    shutil.unpack_archive(Path(__file__).parent / "released/3.tar.xz", tmp_path)
    old = json.loads((file := tmp_path / "model/model.json").read_text())
    del old["model"]["prompt"], old["model"]["adapter_rank"]
    old["model"] |= {"prompt": prompt} if prompt else {}
    old["generate"]["max_words"] = max_words
    file.write_text(json.dumps(old))
    card = read_card(file.parent)
    assert (card.model.prompt, card.generate.max_words, card.word_limit) == expected
    assert card.model.is_short == (prompt is None)


def test_a_migrated_card_keeps_all_that_was_released(tmp_path):
    """Its backbones' descriptions are in the keys of the steps that caption with it."""
    folder = Path(__file__).parent / "released/2/model"
    write_card(tmp_path, read_card(folder))
    new, old = (json.loads((one / "model.json").read_text()) for one in (tmp_path, folder))
    limit, generate = old["generate"]["max_words"], old["generate"] | {"max_words": None}
    assert new == old | {"format_version": 4, "word_limit": limit, "generate": generate}


def test_a_checkpoint_opens(version_1):
    tensors, progress = Checkpoints(version_1 / "checkpoints", "data").load()
    assert (progress["step"], len(progress["epochs"])) == (2, 1)
    assert {"network/video.weight", "best/video.weight", "optimiser.video.weight/exp_avg"} <= tensors.keys()


def test_finished_work_keeps_its_folders():
    """A new setting needs its neutral value in `STAGES`. Only a raised stage version may change these."""
    plan = Plan(load_config({}))
    rows = dict(
        zip(plan.study("listwise").rows, plan.result("tabulate", "msvd", study="listwise").needs, strict=True)
    )
    assert (rows["Control"].key, rows["Linear"].key) == ("d0f4ec4e928c", "cf88305669a0")
