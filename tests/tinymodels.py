"""Small models whose words are named for their numbers, clips for them, and the example in training.md."""

import re
from pathlib import Path

import numpy as np
import torch
import yaml

from defaults import experiment
from lstm_ls.captioning.backends.lstm.backend import LstmBackend
from lstm_ls.captioning.backends.lstm.vocabulary import SIGNS
from lstm_ls.captioning.card import Card
from lstm_ls.config.settings import Pool
from lstm_ls.features.clips import Clip
from lstm_ls.features.spec import ImportedSpec

FEATURES = ImportedSpec(imported="tiny")
MODEL = experiment(model={"hidden_size": 1}).model


def words(count):
    return (*SIGNS, *(f"w{number}" for number in range(len(SIGNS), count)))


def texts(sentences):
    return [" ".join(f"w{number}" for number in sentence) for sentence in sentences]


def vocabulary(count):
    """The `vocabulary` of `TrainingData` and of `TrainingRun`."""
    return {"words": words(count), "casing": {}, "capitalise": False}


def tiny_card(model):
    """The card of an untrained LSTM with these settings, which reads `as_clips` and does not normalise."""
    return Card.new(model, [FEATURES], Pool(normalise=False))


def as_clips(videos):
    """A clip for each row of an array or tensor, (clips, features) or (clips, frames, features)."""
    return [Clip({FEATURES.identity: np.atleast_2d(video)}) for video in np.asarray(videos, np.float32)]


class _GivenNetwork(LstmBackend):
    def _videos(self, clips):
        return super()._videos(clips).to(next(self.network.parameters()).dtype)


def as_model(network, count):
    """A backend around a network that reads mean features. It may be in float64, but pooling is float32."""
    with torch.random.fork_rng([]):
        backend = _GivenNetwork(tiny_card(MODEL).model_copy(update={"feature_size": 1, **vocabulary(count)}))
    backend.network = network
    return backend


def best_captions(model, clips):
    return [found[0].caption for found in model.generate(clips, 5)]


def write_example(folder):
    """Writes the page's module, and returns its settings."""
    page = (Path(__file__).parents[1] / "docs/training.md").read_text()
    blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
    (folder / "mine.py").write_text(next(code for _, code in blocks if "class Normed" in code))
    return yaml.safe_load(next(code for kind, code in blocks if kind == "yaml" and "mine:Normed" in code))
