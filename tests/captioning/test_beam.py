import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from defaults import experiment
from lstm_ls.captioning.backends.lstm import beam
from lstm_ls.captioning.backends.lstm.beam import beam_search
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.captioning.backends.lstm.prefix_tree import build_tree, energies, pad_sentences
from lstm_ls.captioning.backends.lstm.vocabulary import END, START, UNKNOWN
from lstm_ls.collection.subtitles import srt_cue, vtt_cue
from lstm_ls.config.settings import Generate

pytestmark = pytest.mark.quick
MODEL = experiment(model={"hidden_size": 8}).model
SEEDS = st.integers(0, 1000)


def random_network(seed, words):
    torch.manual_seed(seed)
    network = LstmDecoder(MODEL, 4, words).double().eval().requires_grad_(False)
    for tensor in network.parameters():
        tensor.normal_()
    return network, torch.randn(5, 4, dtype=torch.double)


@given(SEEDS, st.sampled_from([0, 0.7]))
def test_a_beam_wide_enough_ranks_every_caption(seed, length_penalty):
    network, videos = random_network(seed, 6)
    every = [list(words) for length in (1, 2, 3) for words in itertools.product([3, 4, 5], repeat=length)]
    found = beam_search(
        network, videos[:2], Generate(beam_size=50, max_words=3, length_penalty=length_penalty)
    )
    for clip, hypotheses in enumerate(found):
        energy = energies(
            network, videos, build_tree(np.full(len(every), clip), pad_sentences(every))
        ).numpy()
        scores = -energy / np.array([len(words) + 1 for words in every]) ** length_penalty
        assert [words for words, _ in hypotheses] == [every[row] for row in np.argsort(-scores)]
        assert [score for _, score in hypotheses] == pytest.approx(sorted(scores, reverse=True), abs=1e-4)


@given(SEEDS)
def test_a_beam_of_one_is_greedy(seed):
    network, videos = random_network(seed, 9)
    found = beam_search(network, videos, Generate(beam_size=1, max_words=7, length_penalty=0))
    for video, (hypothesis,) in zip(videos, found, strict=True):
        words, state = [START], network.start(video[None])
        while words[-1] != END and len(words) <= 7:
            output, state = network.step(network.embed(torch.tensor(words[-1:])), state)
            ranked = network.logits(output)[0].argsort(descending=True).tolist()
            words.append(next(word for word in ranked if word > UNKNOWN or (word == END and len(words) > 1)))
        assert hypothesis.words == [word for word in words if word > UNKNOWN]


@pytest.mark.parametrize("seed", range(5))
def test_batching_changes_no_caption(seed, monkeypatch):
    network, videos = random_network(seed, 12)
    settings = Generate(beam_size=3, max_words=9, length_penalty=0.5)
    together = beam_search(network, videos, settings)
    monkeypatch.setattr(beam, "HYPOTHESES_AT_ONCE", 1)
    alone = beam_search(network, videos, settings)
    assert [[one.words for one in found] for found in together] == [
        [one.words for one in found] for found in alone
    ]


def test_no_caption_is_empty_or_has_a_special_token_in_it():
    network, videos = random_network(0, 6)
    network.softmax.bias[[START, END, UNKNOWN]] += 50
    captions = [
        one.words
        for found in beam_search(network, videos, experiment(generate={"max_words": 30}).generate)
        for one in found
    ]
    assert len(captions) == 25
    assert all(words and min(words) > UNKNOWN for words in captions)


def test_subtitle_cues():
    assert vtt_cue(59.9996, 3723.5, "a <b> & c") == "00:01:00.000 --> 01:02:03.500\na &lt;b&gt; &amp; c\n\n"
    assert srt_cue(2, 0, 1.25, "a cat") == "2\n00:00:00,000 --> 00:00:01,250\na cat\n\n"
