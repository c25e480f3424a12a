"""Training's peak memory at ten times the clips: python -m benchmarks.memory

Each clip has random features of the size of the default model's tokens, in a real store, and a caption with a
ranked list. A small LSTM trains for one epoch, in a new process, and validates on a tenth as many clips.
It needs 0.16 GB of temporary disk for each 1,000 clips, and fails if the peak grows by over `MOST_GROWTH`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import apart
from benchmarks.synthetic import open_stores, spec_of, write_store
from lstm_ls.captioning.backends.lstm.vocabulary import vocabulary_record
from lstm_ls.captioning.card import Card
from lstm_ls.config.load import load_config
from lstm_ls.lists.table import RankedSentence, lists_of_captions, lists_table
from lstm_ls.lists.triplets import triplets_of
from lstm_ls.runtime.cores import peak_megabytes

SHAPE = 1, 64 * 576  # one frame's tokens
MOST_GROWTH = 1.2
SMALL = {"pool": {"normalise": False}, "model": {"hidden_size": 16}, "train": {"epochs": 1, "batch_size": 50}}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=10_000, help="the training clips of the larger run")
    largest, peaks = parser.parse_args().clips, []
    print("| Training clips | Their features, MB | Peak memory, MB |\n|--:|--:|--:|")
    for count in (largest // 10, largest):
        names = [str(number) for number in range(count + count // 10)]
        with tempfile.TemporaryDirectory() as folder:
            write_store(Path(folder, "store"), names, SHAPE)
            peaks.append(apart(train, Path(folder), names[:count], names[count:]))
        print(f"| {count:,} | {count * 4 * np.prod(SHAPE) / 1e6:,.0f} | {peaks[-1]:,.0f} |", flush=True)
    return peaks[1] > MOST_GROWTH * peaks[0]


def train(folder: Path, names: list[str], held_out: list[str]) -> float:
    """Train on the store in `folder`, and return this process's peak memory in megabytes."""
    from lstm_ls.runtime.devices import choose_device
    from lstm_ls.training.dataset import TrainingSet
    from lstm_ls.training.run import TrainingRun
    from lstm_ls.training.validation import Validation

    settings, store = load_config({"experiments": {"small": SMALL}}).experiments["small"], folder / "store"
    words = [[f"w{n}" for n in row] for row in np.random.default_rng(0).integers(100, size=(len(names), 7))]
    texts = list(map(" ".join, words))
    captions = pd.DataFrame({"clip": names, "caption": texts})
    ranks = range(settings.lists.k)
    rows = (RankedSentence(name, texts[n - rank], -rank) for n, name in enumerate(names) for rank in ranks)
    table = lists_table(rows, "synthetic")
    lists = lists_of_captions(captions, table, triplets_of(table, graded=False))
    TrainingRun(
        Card.new(settings.model, [spec_of(store)], settings.pool),
        settings.train,
        0,
        TrainingSet.of(open_stores([store], names), names, captions, lists),
        Validation(open_stores([store], held_out), [[text] for text in texts[: len(held_out)]]),
        vocabulary_record(texts, words, 1),
        choose_device("cpu"),
    ).train(folder / "model", folder / "training.json")
    return peak_megabytes()


if __name__ == "__main__":
    sys.exit(main())
