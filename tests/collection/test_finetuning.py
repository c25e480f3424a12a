"""Which model the reviews lead to, where that needs no training."""

import contextlib
from pathlib import Path

import pandas as pd
import pytest

from lstm_ls.captioning.card import Card, read_card, write_card
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.finetuning import Finetuner, choose_model
from lstm_ls.config.load import load_config
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.storage.digests import file_digest
from lstm_ls.storage.documents import write_document

pytestmark = pytest.mark.quick

CONFIG = load_config({})
EXPERIMENT = CONFIG.experiments["pretrained"]
DECISIONS = {f"{n:032x}": Decision(n, f"{n:032x}", "v.mp4", "written", f"caption {n}") for n in range(7)}


def package(precision):
    preprocessing = {"length": 1, "resize": 8, "crop": (8, 8), "interpolation": "bilinear"}
    spec = BackboneSpec(
        **{"backbone": "smolvlm", "family": "vlm", "weights": "weights/smol", "sha256": "0" * 64},
        **{"hub": None, "revision": None, "url": None, "frames": 1, "precision": precision},
        preprocessing=preprocessing | {"channel_order": "rgb", "mean": (0, 0, 0), "std": (1, 1, 1)},
    )
    return ModelPackage(
        [Member(Card.new(EXPERIMENT.usable_model, [spec], EXPERIMENT.pool))], EXPERIMENT.generate
    )


def chosen(precision):
    clips = pd.DataFrame({"clip": list(DECISIONS)})
    finetuner = Finetuner(
        package(precision), CONFIG.review.generate, clips, None, None, Path("scratch"), None
    )
    return choose_model(finetuner, Path("reviews/custom.sqlite"), DECISIONS)


def test_a_released_model_of_another_precision_waits_for_it_and_its_decisions_count_meanwhile(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (folder := Path("results/custom/reviewed/model")).mkdir(parents=True)
    (folder / "weights.safetensors").write_bytes(b"tuned")
    sha256 = file_digest(folder / "weights.safetensors")
    write_card(folder, package("mixed").card.model_copy(update={"weights_sha256": sha256}))
    write_document(folder.with_name("verdict.json"), "verdict", {"verdict": "It is better."})

    model, outcome = chosen("int8")
    assert not model.cards[0].weights_sha256 and "you have given 7" in outcome["verdict"]
    model, outcome = chosen("mixed")
    assert model.cards[0].weights_sha256 == sha256 and outcome["model"] == 1


def test_a_project_with_its_own_weights_can_move(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, _ = chosen("int8")
    key = model.key
    model.write(Path("moved/model"))
    with contextlib.chdir("moved"):
        assert model.key == key
        assert read_card(Path("model")).features[0].weights == Path("weights/smol")
    assert model.portable().card.features[0].weights == Path.cwd() / "weights/smol"
