"""One contract for every decoder, alone and fused with a flow network."""

from typing import get_args

import numpy as np
import pytest
import torch
from lstm_ls.model.lstm.concepts import concepts_of
from lstm_ls.model.lstm.decoders import DECODERS, build_decoder

from defaults import experiment
from lstm_ls.config.settings import Model
from lstm_ls.lists.triplets import triplet_matrices
from lstm_ls.model.lstm.beam import beam_search
from lstm_ls.model.lstm.prefixes import build_tree, energies, pad_sentences
from lstm_ls.model.lstm.vocabulary import END, START
from lstm_ls.training.batches import Examples
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.diagnostics import pair_shares
from lstm_ls.training.loop import fit
from lstm_ls.training.unpaired import stand_in_videos

SENTENCES = [[3, 4, 8], [3, 5], [3, 6, 8, 8], [7, 4]]
EVERY = pytest.mark.parametrize(
    ("name", "flow_size"),
    [
        *((name, 0) for name in DECODERS),
        ("s2vt", 2),
        ("lstm_e", 2),
        ("lstm with concepts", 0),
        ("temporal with concepts", 2),
    ],
)


def build(name, flow_size=0, **changes):
    torch.manual_seed(0)
    model = {
        "decoder": name.split()[0],
        "concepts": "concepts" in name,
        "hidden_size": 24,
        "dropout": 0,
        "frames": 3,
    }
    settings = experiment(model=model | changes).model
    videos = torch.randn((4, 3, 6) if settings.reads_frames else (4, 6))
    network = build_decoder(settings, 6, flow_size, 9)
    network.standardise(videos)
    if settings.concepts:
        concepts_of(network).set_meanings(torch.randn(6, 3), 1)
    return network, videos


def energies_of(network, videos):
    return energies(network, videos, build_tree(np.arange(4), pad_sentences(SENTENCES)))


def test_the_settings_name_every_decoder():
    assert set(get_args(Model.model_fields["decoder"].annotation)) == set(DECODERS)


@EVERY
def test_shared_prefixes_and_beam_search_agree_with_single_steps(name, flow_size):
    network, videos = build(name, flow_size)

    def energy(clip, sentence):
        state, total = network.start(videos[clip][None]), 0
        for word, following in zip([START, *sentence], [*sentence, END], strict=True):
            output, state = network.step(network.embed(torch.tensor([word])), state)
            total -= network.logits(output).log_softmax(1)[0, following]
        return total

    pairs = [(clip, sentence) for clip in (2, 0) for sentence in SENTENCES]
    tree = build_tree(np.array([clip for clip, _ in pairs]), pad_sentences([words for _, words in pairs]))
    shared, plain = energies(network, videos, tree), torch.stack([energy(*pair) for pair in pairs])
    torch.testing.assert_close(shared, plain)
    ours, theirs = (torch.autograd.grad(side.mean(), list(network.parameters())) for side in (shared, plain))
    torch.testing.assert_close(ours, theirs)
    assert all(gradient.abs().sum() > 0 for gradient in ours)

    for clip, found in enumerate(
        beam_search(network, videos, experiment(generate={"max_words": 4}).generate)
    ):
        assert [one.score for one in found] == pytest.approx(
            [-energy(clip, one.words).item() for one in found], abs=1e-4
        )


@EVERY
def test_it_learns_under_the_listwise_objective(tmp_path, name, flow_size):
    network, videos = build(name, flow_size)
    members, triplets = (np.arange(4)[:, None] + [0, 1]) % 4, triplet_matrices(np.tile([0, 2], (4, 1)))
    examples = Examples(videos.numpy(), np.arange(4), pad_sentences(SENTENCES), members, triplets)
    settings = experiment(
        train={"epochs": 50, "min_batches": 2, "learning_rate": 0.04, "ranking": "logistic"}
    ).train
    fit(network, examples, None, settings, 0, Checkpoints(tmp_path, ""), 1e9)
    assert [found[0].words for found in beam_search(network, videos, experiment().generate)] == SENTENCES
    assert pair_shares(network, examples)["ordered_pairs"] == 1


@pytest.mark.parametrize(("name", "minds_order"), [("attention", False), ("s2vt", True), ("temporal", True)])
def test_which_decoders_mind_the_order_of_frames(name, minds_order):
    network, videos = build(name)
    forwards, backwards = energies_of(network, videos), energies_of(network, videos.flip(1))
    assert torch.allclose(forwards, backwards, atol=1e-5) != minds_order


def test_fusion_mixes_the_two_networks_probabilities():
    network, _ = build("lstm", 2)
    rgb, flow = torch.randn(2, 5, 24)
    expected = 0.6 * network.rgb.logits(rgb).softmax(1) + 0.4 * network.flow.logits(flow).softmax(1)
    torch.testing.assert_close(network.logits(torch.cat([rgb, flow], 1)).softmax(1), expected)


def test_the_relevance_loss_counts_each_word_once():
    network, videos = build("lstm_e")
    sentences = torch.stack([network.words.weight[sorted(set(words))].mean(0) for words in SENTENCES])
    clips = torch.tensor([1, 1, 0, 3])
    found = network.own_loss(videos, clips, torch.from_numpy(pad_sentences(SENTENCES)).long())
    torch.testing.assert_close(found, (network.see(videos[clips]) - sentences).square().mean())


def test_concept_scores_name_a_thing_that_no_training_clip_shows(tmp_path):
    things, seen = torch.eye(12), np.arange(11)
    torch.manual_seed(0)
    settings = experiment(
        model={"hidden_size": 16, "concepts": True, "noise": 5},
        train={"epochs": 30, "min_batches": 1, "learning_rate": 0.02},
    )
    network = build_decoder(settings.model, 12, 0, 3 + 12)
    network.standardise(things)
    network.set_meanings(things, 0)
    examples = Examples.without_lists(things.numpy(), seen, pad_sentences([[3 + thing] for thing in seen]))
    fit(network, examples, None, settings.train.without_lists(), 0, Checkpoints(tmp_path, ""), 1e9)
    assert [found[0].words for found in beam_search(network, things, settings.generate)] == [
        [3 + n] for n in range(12)
    ]


def test_noise_is_for_training_only():
    (noisy, videos), (plain, _) = build("lstm", noise=1), build("lstm")
    assert not torch.allclose(noisy.see(videos), plain.see(videos))
    assert torch.equal(noisy.eval().see(videos), plain.see(videos))


@pytest.mark.parametrize("shape", [(500, 9), (500, 2, 9)])
def test_stand_in_videos_lie_among_the_real_ones_and_resemble_their_texts(shape):
    random = np.random.default_rng(1)
    videos, texts = random.normal(5, 2, shape).astype(np.float32), random.normal(-3, 0.1, (900, 8))
    found = stand_in_videos(texts, videos, 1, 0)
    assert (found.shape, found.dtype) == ((900, *shape[1:]), np.float32)
    assert (found[..., 1:].mean(), found[..., 1:].std(), found[..., 0].std()) == pytest.approx(
        (5, 2, 0), abs=0.1
    )
    assert np.corrcoef(found.reshape(900, -1)[:, 1:9].ravel(), texts.ravel())[0, 1] == pytest.approx(
        5**-0.5, abs=0.05
    )
