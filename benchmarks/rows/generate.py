"""Beam 5 at the paper's size for MSVD's 670 test clips, against one clip at a time.

The weights are random. The baseline is timed on `SAMPLE` clips, and scaled to all of them.
"""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Inputs, Run, race, require, summary
from lstm_ls.config.load import load_config

CLIPS, SAMPLE, FEATURES, WORDS = 670, 40, 8192, 9462
PAPER = load_config({}).experiments["paper"]
# A network with random weights seldom ends a caption, so this ends it at MSVD's mean length.
SETTINGS = PAPER.generate.model_copy(update={"max_words": 7})


def measure(inputs: Inputs) -> dict[str, Any]:
    runs = race(inputs, {"ours": partial(search, CLIPS, CLIPS), "one by one": partial(search, SAMPLE, 1)})
    for ours, theirs in zip(*(run.result for run in runs.values()), strict=False):
        require(ours[0] == theirs[0] and np.isclose(ours[1], theirs[1]), "the captions differ")
    return summary(runs, "one by one") | {"work": f"{CLIPS} clips"}


def search(clips: int, at_once: int, inputs: Inputs, run: Run) -> list[tuple[list[int], float]]:
    import torch

    from lstm_ls.captioning.backends.lstm.beam import beam_search
    from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
    from lstm_ls.runtime.devices import choose_device

    torch.manual_seed(0)
    network = LstmDecoder(PAPER.model, FEATURES, WORDS).eval().to(choose_device(inputs.device))
    videos = torch.randn(CLIPS, FEATURES)[:clips].to(network.centre.device)
    beam_search(network, videos[:1], SETTINGS)
    with run.timed(CLIPS / clips):
        found = [beam for some in videos.split(at_once) for beam in beam_search(network, some, SETTINGS)]
    if at_once > 1:
        run.count(lambda: beam_search(network, videos, SETTINGS))
    return [(beam[0].words, beam[0].score) for beam in found]
