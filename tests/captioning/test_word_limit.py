"""A model that is trained on long captions writes them whole, wherever it writes."""

import numpy as np
import pytest
import torch

from defaults import experiment
from lstm_ls import Captioner
from lstm_ls.captioning.backends.lstm.vocabulary import END
from lstm_ls.captioning.card import read_card
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.config.load import load_config
from lstm_ls.lists.table import NO_LIST
from lstm_ls.scoring.validation import References
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.run import TrainingRun
from lstm_ls.training.validation import Validation
from lstm_ls.workflow.planning.plan import Plan
from tinymodels import MODEL, as_clips, tiny_card, vocabulary

pytestmark = pytest.mark.quick
CPU = torch.device("cpu")
CLIPS = as_clips(np.eye(2))
LONG = " ".join(["w3"] * 70)


def train(folder, caption, parent=None):
    data = TrainingSet(CLIPS, np.arange(2), ["w4", caption], [NO_LIST] * 2)
    settings = experiment(train={"epochs": 1, "min_batches": 1}).train.without_lists()
    run = TrainingRun(tiny_card(MODEL), settings, 0, data, None, vocabulary(5), CPU, warmed_up=parent)
    run.train(folder / "model", folder / "training.json")
    return folder / "model"


def endless(folder, **generate):
    """That model, changed to write w3 until it is stopped."""
    package = ModelPackage([Member.read(folder)], experiment(generate=generate).generate)
    captioner = Captioner.from_package(package, CPU, 60)
    with torch.no_grad():
        captioner.backends[0].network.softmax.bias[[3, END]] = torch.tensor([50.0, -1e4])
    return captioner


@pytest.mark.parametrize(
    ("caption", "generate", "count"), [("w3", {}, 30), (LONG, {}, 70), (LONG, {"max_words": 5}, 5)]
)
def test_the_limit_follows_the_training_captions_unless_it_is_set(tmp_path, caption, generate, count):
    found = endless(train(tmp_path, caption), **generate).candidates(CLIPS)
    assert [len(best.caption.split()) for best, *_ in found] == [count] * 2


def test_fine_tuning_on_short_captions_keeps_the_parents_limit(tmp_path):
    child = train(tmp_path / "child", "w4", train(tmp_path / "parent", LONG))
    assert read_card(child).word_limit == 70


def test_validation_scores_whole_captions(tmp_path):
    found = Validation(CLIPS, [[LONG], [LONG]])(endless(train(tmp_path, LONG)).backends[0])
    whole = References([[LONG.split()]] * 2).score([LONG.split()] * 2)
    assert found["validation_bleu4"] == whole.bleu4 > 0


@pytest.mark.parametrize("max_words", [None, 50])
def test_a_models_own_ranked_lists_are_generated_with_its_limit(max_words):
    config = load_config({"experiments": {"tuned": {"generate": {"max_words": max_words}}}})
    step = Plan(config).result("publish", "msvd", experiment="tuned").one("score/train/lists")
    assert step.settings["max_words"] == max_words
