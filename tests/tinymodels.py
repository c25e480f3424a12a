"""Small models whose words are named for their numbers, and the example in docs/extending.md."""

import re
from pathlib import Path

import yaml

from lstm_ls.captioning.backends.lstm.backend import LstmBackend
from lstm_ls.captioning.backends.lstm.vocabulary import SIGNS, Vocabulary


def words(count):
    return (*SIGNS, *(f"w{number}" for number in range(len(SIGNS), count)))


def texts(sentences):
    return [" ".join(f"w{number}" for number in sentence) for sentence in sentences]


def as_model(network, count):
    return LstmBackend(network, Vocabulary(words(count)), {}, False)


def best_captions(model, videos):
    return [found[0].caption for found in model.generate(videos, 5)]


def write_example(folder):
    """Writes the page's module, and returns its settings."""
    page = (Path(__file__).parents[1] / "docs/extending.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    (folder / "mine.py").write_text(blocks["python"])
    return yaml.safe_load(blocks["yaml"])
