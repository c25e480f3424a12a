"""What a release stored must open in every later one. Never write the files in released/ again."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch

from lstm_ls import Captioner, UserError
from lstm_ls.captioning.card import read_card, write_card
from lstm_ls.captioning.folder import ModelPackage
from lstm_ls.features.clips import Clip
from lstm_ls.features.spec import store_name
from lstm_ls.features.store import StoreReader
from lstm_ls.training.checkpoints import Checkpoints

RELEASED = Path(__file__).parent / "released"
SHORT = "Write a very short caption for this video: who is doing what?"


@pytest.fixture
def version_1(tmp_path):
    return shutil.copytree(RELEASED / "1", tmp_path / "1")


@pytest.fixture
def version_3(tmp_path):
    """A model with an adapter and a partner, and two videos. Its tiny random backbones lie in its folder."""
    shutil.unpack_archive(RELEASED / "3.tar.xz", tmp_path)
    return tmp_path


@contextmanager
def edited_card(folder):
    yield (card := json.loads((folder / "model.json").read_text()))
    (folder / "model.json").write_text(json.dumps(card))


def captions_of(folder):
    """The candidates for the features of a cat and of a dog, on which versions 1 and 2 were trained."""
    package = ModelPackage.read(folder)
    (spec,) = package.card.features
    clips = [Clip({spec.identity: row[None]}) for row in np.eye(2, dtype=np.float32)]
    return list(Captioner.from_package(package, torch.device("cpu"), 60).candidates(clips))


@pytest.mark.quick
def test_a_model_folder_gives_the_same_captions():
    assert [best.caption for best, *_ in captions_of(RELEASED / "1/model")] == ["A cat in Paris", "A dog"]


@pytest.mark.quick
def test_a_model_folder_with_concept_scores_and_a_reranker_gives_the_same_captions():
    cat, dog = captions_of(RELEASED / "2/model")
    assert (cat[0], dog[0].caption) == (("A cat", pytest.approx(-0.4178, abs=1e-3)), "A dog in Paris")


def test_a_model_folder_with_an_adapter_and_a_partner_gives_the_same_candidates(version_3):
    (red,) = Captioner.load(version_3 / "model").describe(version_3 / "red.mov")
    assert red.caption == "A red wall in Paris."
    assert red.candidates[1] == ("There is a red wall in Paris.", pytest.approx(-16.24, abs=0.5))

    ModelPackage.read(version_3 / "model").write(version_3 / "rewritten")
    assert list(Captioner.load(version_3 / "rewritten").describe(version_3 / "red.mov")) == [red]


def test_a_model_folder_with_the_precision_fast_opens_as_int8(version_3):
    with edited_card(version_3 / "model") as card:
        for one in (card, *card["partners"]):
            one["features"][0]["precision"] = "fast"
    captioner = Captioner.load(version_3 / "model")
    assert [spec.precision for spec in captioner.reader.backbones] == ["int8", "int8"]
    assert captioner.caption(version_3 / "red.mov") == "A red wall in Paris."


@pytest.mark.quick
def test_a_model_folder_with_imported_features_opens_but_reads_no_video(version_1):
    with edited_card(version_1 / "model") as card:
        card["features"] = [None]
    assert captions_of(version_1 / "model") == captions_of(RELEASED / "1/model")
    with pytest.raises(UserError, match="was trained on imported features"):
        Captioner.load(version_1 / "model")


@pytest.mark.quick
def test_a_backbone_finds_its_feature_store(version_1):
    (spec,) = read_card(version_1 / "model").features
    reader = StoreReader([version_1 / "features" / store_name(spec)], ["b", "a"])
    assert [reader.rows(key).tolist() for key in "ba"] == [[[5, 6]], [[1, 2], [3, 4]]]
    assert store_name(spec, "cuda") != store_name(spec)


@pytest.mark.parametrize(
    ("prompt", "max_words", "expected"),
    [
        (None, 16, (SHORT, None, 16)),
        ("Why?", 16, ("Why?", None, 120)),  # the default limit had cut its answers
        (None, 9, (SHORT, 9, 16)),
    ],
)
def test_an_untuned_card_of_version_3_gains_its_prompt(version_3, prompt, max_words, expected):
    with edited_card(version_3 / "model") as old:
        del old["model"]["prompt"], old["model"]["adapter_rank"]
        old["model"] |= {"prompt": prompt} if prompt else {}
        old["generate"]["max_words"] = max_words
    card = read_card(version_3 / "model")
    assert (card.model.prompt, card.generate.max_words, card.word_limit) == expected
    assert card.model.is_short == (prompt is None)


def test_a_migrated_card_keeps_all_that_was_released(tmp_path):
    """All but `tower_offset`, which follows from the features, and `flow`, which has its default."""
    folder = RELEASED / "2/model"
    write_card(tmp_path, read_card(folder))
    new, old = (json.loads((one / "model.json").read_text()) for one in (tmp_path, folder))
    del old["tower_offset"], old["features"][0]["flow"]
    limit, generate = old["generate"]["max_words"], old["generate"] | {"max_words": None}
    assert new == old | {"format_version": 4, "word_limit": limit, "generate": generate}


def test_a_checkpoint_opens(version_1):
    tensors, progress = Checkpoints(version_1 / "checkpoints", "data").load()
    assert (progress["step"], len(progress["epochs"])) == (2, 1)
    assert {"network/video.weight", "best/video.weight", "optimiser.video.weight/exp_avg"} <= tensors.keys()
