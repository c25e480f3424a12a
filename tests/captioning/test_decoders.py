"""One contract for every decoder, alone and fused with a flow network, through the model's interface."""

from pathlib import Path

import numpy as np
import pytest
import torch

from defaults import experiment
from lstm_ls.captioning.backends.loading import load_model, new_model
from lstm_ls.captioning.backends.lstm.decoders import DECODERS, build_decoder
from lstm_ls.captioning.backends.lstm.unpaired import stand_in_videos
from lstm_ls.captioning.backends.lstm.vocabulary import END, START
from lstm_ls.captioning.card import Card, Features, read_card, write_card
from lstm_ls.config import settings as sections
from lstm_ls.lists.triplets import triplet_matrices
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.dataset import Examples
from lstm_ls.training.diagnostics import pair_shares
from lstm_ls.training.loop import fit
from tinymodels import as_model, best_captions, texts, words

pytestmark = pytest.mark.usefixtures("example")
OUTSIDE = "mine:Normed"
RELEASED = read_card(Path(__file__).parents[1] / "released/2/model")
SENTENCES = [[3, 4, 8], [3, 5], [3, 6, 8, 8], [7, 4]]
TEXTS = texts(SENTENCES)
EVERY = pytest.mark.parametrize(
    ("name", "flow_size"),
    [
        *((name, 0) for name in DECODERS),
        (OUTSIDE, 0),
        (OUTSIDE, 2),
        (f"{OUTSIDE} with concepts", 0),
        ("s2vt", 2),
        ("lstm_e", 2),
        ("lstm with concepts", 0),
        ("temporal with concepts", 2),
    ],
)


def settings_of(name, flow_size=0, **changes):
    model = {"decoder": name.split()[0], "concepts": "concepts" in name, "hidden_size": 24, "dropout": 0}
    (tower,) = RELEASED.features
    features = Features(
        (None, tower, tower.model_copy(update={"flow": bool(flow_size)})), [1, 3, 2], RELEASED.pool
    )
    return experiment(features=["siglip2"], model=model | {"frames": 3} | changes).model, features


def build(name, flow_size=0, **changes):
    torch.manual_seed(0)
    settings, features = settings_of(name, flow_size, **changes)
    videos = torch.randn((4, 3, 6) if settings.reads_frames else (4, 6))
    text = {"words": words(9), "casing": {"w4": "W4"}, "capitalise": False}
    meanings = np.random.default_rng(0).standard_normal((6, 3), np.float32)
    return new_model(settings, features, text, videos.numpy(), TEXTS, meanings, None, [OUTSIDE]), videos


def test_the_settings_know_every_decoder_and_what_it_reads():
    assert set(sections.DECODERS) == set(DECODERS)
    for name, kind in DECODERS.items():
        assert kind.reads_frames == bool(settings_of(name)[0].reads_frames)


@EVERY
def test_shared_beginnings_and_generation_agree_with_single_steps(name, flow_size):
    model, videos = build(name, flow_size)
    network, seen = model.network, videos.mean(1) if OUTSIDE in name else videos

    def log_prob(clip, text):
        state, total, sentence = network.start(seen[clip][None]), 0, model.vocabulary.encode(text.split())
        for word, following in zip([START, *sentence], [*sentence, END], strict=True):
            output, state = network.step(network.embed(torch.tensor([word])), state)
            total += network.logits(output).log_softmax(1)[0, following]
        return total

    clips, sentences = np.repeat([2, 0], 4), TEXTS * 2
    shared, lengths = model.log_prob(videos, sentences, clips)
    plain = torch.stack(list(map(log_prob, clips, sentences)))
    torch.testing.assert_close(shared, plain)
    assert lengths.tolist() == [4, 3, 5, 3] * 2
    ours, theirs = (torch.autograd.grad(side.mean(), list(network.parameters())) for side in (shared, plain))
    torch.testing.assert_close(ours, theirs)
    assert all(gradient.abs().sum() > 0 for gradient in ours)

    for clip, found in enumerate(model.generate(videos, 5, max_words=4)):
        captions, scores = map(list, zip(*found, strict=True))
        assert (len(set(captions)), scores) == (5, sorted(scores, reverse=True))
        assert scores == pytest.approx([log_prob(clip, one).item() for one in captions], abs=1e-4)


@EVERY
def test_it_learns_under_the_listwise_objective_and_is_saved(tmp_path, monkeypatch, name, flow_size):
    monkeypatch.setattr(Checkpoints, "save", lambda *_: None)  # 50 writes to disk would take most of the time
    model, videos = build(name, flow_size)
    members, triplets = (np.arange(4)[:, None] + [0, 1]) % 4, triplet_matrices(np.tile([0, 2], (4, 1)))
    examples = Examples(videos.numpy(), np.arange(4), TEXTS, members, triplets)
    settings = experiment(
        train={"epochs": 50, "min_batches": 2, "learning_rate": 0.04, "ranking": "logistic"}
    ).train
    fit(model, examples, None, settings, 0, Checkpoints(tmp_path, ""), 1e9)
    assert best_captions(model, videos) == TEXTS
    assert pair_shares(model, examples)["ordered_pairs"] == 1

    write_card(tmp_path, Card.of(*settings_of(name, flow_size), model.save(tmp_path)))
    loaded = load_model(tmp_path, read_card(tmp_path), model.device, [OUTSIDE])
    assert loaded.generate(videos, 3) == model.generate(videos, 3)
    assert loaded.format_caption(TEXTS[0]) == "w3 W4 w8"


def test_a_sentence_is_text_as_people_write_it():
    model, videos = build("lstm")
    found, lengths = model.log_prob(videos, ["W3, w4!", "w3 w4", "new", "unseen"], np.zeros(4, int))
    assert (found[0], found[2], lengths.tolist()) == (found[1], found[3], [3, 3, 2, 2])


@pytest.mark.parametrize(("name", "minds_order"), [("attention", False), ("s2vt", True), ("temporal", True)])
def test_which_decoders_mind_the_order_of_frames(name, minds_order):
    model, videos = build(name)
    forwards, backwards = (model.log_prob(some, TEXTS)[0] for some in (videos, videos.flip(1)))
    assert torch.allclose(forwards, backwards, atol=1e-5) != minds_order


def test_fusion_mixes_the_two_networks_probabilities():
    network = build("lstm", 2)[0].network
    rgb, flow = torch.randn(2, 5, 24)
    expected = 0.6 * network.rgb.logits(rgb).softmax(1) + 0.4 * network.flow.logits(flow).softmax(1)
    torch.testing.assert_close(network.logits(torch.cat([rgb, flow], 1)).softmax(1), expected)


def test_the_relevance_loss_counts_each_word_once():
    model, videos = build("lstm_e")
    network = model.network
    sentences = torch.stack([network.words.weight[sorted(set(some))].mean(0) for some in SENTENCES])
    clips = np.array([1, 1, 0, 3])
    found = model.auxiliary_loss(videos, TEXTS, clips)
    torch.testing.assert_close(found, (network.see(videos[clips]) - sentences).square().mean())


def test_concept_scores_name_a_thing_that_no_training_clip_shows(tmp_path):
    things, seen = torch.eye(12), np.arange(11)
    torch.manual_seed(0)
    settings = experiment(
        features=["siglip2"],
        model={"hidden_size": 16, "concepts": True, "noise": 5},
        train={"epochs": 30, "min_batches": 1, "learning_rate": 0.02},
    )
    network = build_decoder(settings.model, 12, 0, 3 + 12)
    network.standardise(things)
    network.set_meanings(things, 0)
    model, names = as_model(network, 15), texts([3 + thing] for thing in range(12))
    examples = Examples.without_lists(things.numpy(), seen, names[:11])
    fit(model, examples, None, settings.train.without_lists(), 0, Checkpoints(tmp_path, ""), 1e9)
    assert best_captions(model, things) == names


def test_noise_is_for_training_only():
    (noisy, videos), (plain, _) = build("lstm", noise=1), build("lstm")
    noisy, plain = noisy.network, plain.network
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
