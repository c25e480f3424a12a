"""A model that is trained on long captions writes them whole, wherever it writes."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from lstm_ls.captioning.writer import Writer

from defaults import experiment
from lstm_ls.captioning.backends.loading import new_model
from lstm_ls.captioning.backends.lstm.vocabulary import END
from lstm_ls.captioning.card import Card, Features, read_card, write_card
from lstm_ls.config.load import load_config
from lstm_ls.storage.arrays import write_arrays
from lstm_ls.storage.tables import read_table, write_table
from lstm_ls.training.validation import Validation
from lstm_ls.workflow.jobs.lists import propose
from lstm_ls.workflow.planning.plan import Plan
from tinymodels import words

VIDEOS = np.eye(2, dtype=np.float32)
LONG = " ".join(["w3"] * 70)


def endless(folder, captions, parent=None):
    """A model of these captions that writes w3 until it is stopped. It is also saved."""
    settings = experiment(model={"hidden_size": 4})
    features = Features((None,), [2], settings.pool)
    text = {"words": words(5), "casing": {}, "capitalise": False}
    model = new_model(settings.model, features, text, VIDEOS, captions, parent=parent)
    with torch.no_grad():
        model.network.eval().softmax.bias[[3, END]] = torch.tensor([50.0, -1e4])
    write_card(folder, Card.of(settings.model, features, model.save(folder)))
    return model


def written_words(folder, **generate):
    writer = Writer.load(folder, torch.device("cpu"), experiment(generate=generate).generate)
    return len(writer(VIDEOS)[0][0].caption.split())


@pytest.mark.parametrize(
    ("caption", "generate", "count"), [("w3", {}, 30), (LONG, {}, 70), (LONG, {"max_words": 5}, 5)]
)
def test_the_limit_follows_the_training_captions_unless_it_is_set(tmp_path, caption, generate, count):
    endless(tmp_path, ["w4", caption])
    assert written_words(tmp_path, **generate) == count


def test_fine_tuning_on_short_captions_keeps_the_parents_limit(tmp_path):
    endless(tmp_path / "parent", [LONG])
    endless(tmp_path / "child", ["w4"], tmp_path / "parent")
    assert written_words(tmp_path / "child") == read_card(tmp_path / "child").word_limit == 70


def test_validation_scores_whole_captions(tmp_path):
    found = Validation(VIDEOS, [[LONG], [LONG]])(endless(tmp_path, [LONG]))
    whole = Validation(VIDEOS, [[LONG], [LONG]]).counted.score([LONG.split()] * 2)
    assert found["validation_bleu4"] == whole.bleu4 > 0


@pytest.mark.parametrize(("generate", "count"), [({}, 70), ({"max_words": 50}, 50)])
def test_own_candidates_follow_the_limit(tmp_path, generate, count):
    config = load_config({"device": "cpu", "experiments": {"tuned": {"generate": generate}}})
    step = Plan(config).result("publish", "msvd", experiment="tuned").one("score/train/propose")
    names = "clips", "features", "sentences", "model_folder", "lists", "candidates"
    files = {name: tmp_path / name for name in names}
    endless(files["model_folder"], [LONG])
    write_table(files["clips"], "usable", pd.DataFrame({"clip": ["a", "b"], "split": "train"}))
    write_table(
        files["sentences"], "sentences", pd.DataFrame({"clip": ["a", "b"], "words": [LONG.split()] * 2})
    )
    write_arrays(files["features"], "pooled", {"videos": VIDEOS})
    propose(SimpleNamespace(config=config), **step.settings, **files)
    assert {len(text.split()) for text in read_table(files["candidates"], "candidates")["caption"]} == {count}
