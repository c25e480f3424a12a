"""The LSTM decoders, alone and fused with a flow network. test_backend_contract.py has their interface."""

from pathlib import Path

import numpy as np
import pytest
import torch

from defaults import experiment
from lstm_ls.captioning.backends.interface import TrainingData
from lstm_ls.captioning.backends.loading import create_backend
from lstm_ls.captioning.backends.lstm.decoders import DECODERS, build_decoder
from lstm_ls.captioning.backends.lstm.vocabulary import END, START
from lstm_ls.captioning.card import Card, read_card, write_card
from lstm_ls.config.registry import LSTM_DECODERS
from lstm_ls.config.settings import Pool
from lstm_ls.features.clips import Clip
from lstm_ls.lists.table import NO_LIST, RankedList
from lstm_ls.runtime.errors import UserError
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.loop import fit
from tinymodels import FEATURES, as_clips, as_model, best_captions, texts, vocabulary

pytestmark = pytest.mark.usefixtures("example")
CPU = torch.device("cpu")
OUTSIDE = "mine:Normed"
(SIGLIP,) = read_card(Path(__file__).parents[1] / "released/2/model").features
SENTENCES = [[3, 4, 8], [3, 5], [3, 6, 8, 8], [7, 4]]
TEXTS = texts(SENTENCES)
VARIANTS = [
    (OUTSIDE, 0),
    (OUTSIDE, 2),
    (f"{OUTSIDE} with concepts", 0),
    ("s2vt", 2),
    ("lstm_e", 2),
    ("lstm with concepts", 0),
    ("temporal with concepts", 2),
]
PLAIN = [(name, 0) for name in DECODERS]


def card_of(name, flow_size=0, **changes):
    """Its sources have 1, 3 and 2 features. The second has the text encoder, and the third may be flow."""
    model = {"decoder": name.split()[0], "concepts": "concepts" in name, "hidden_size": 24, "dropout": 0}
    settings = experiment(features=["siglip2"], model=model | {"frames": 3} | changes).model
    last = SIGLIP.model_copy(update={"flow": bool(flow_size), "frames": 3})
    return Card.new(settings, [FEATURES, SIGLIP, last], Pool(normalise=False))


def clips_for(card, videos):
    names = [spec.identity for spec in card.features]
    return [Clip(dict(zip(names, np.split(video, [1, 4], 1), strict=True))) for video in videos.numpy()]


def build(name, flow_size=0, **changes):
    """A new model, four clips, and those as its network reads them."""
    torch.manual_seed(0)
    card, videos = card_of(name, flow_size, **changes), torch.randn(4, 3, 6)
    clips, embeddings = clips_for(card, videos), torch.randn(6, 3).numpy()
    data = TrainingData(clips, TEXTS, vocabulary(9) | {"casing": {"w4": "W4"}}, embeddings)
    reads_frames = card.model.decoder in DECODERS and card.model.reads_frames
    return create_backend(card, data, None, CPU, [OUTSIDE]), clips, videos if reads_frames else videos.mean(1)


def test_the_settings_know_every_decoder_and_what_it_reads():
    assert set(LSTM_DECODERS) == set(DECODERS)
    for name, kind in DECODERS.items():
        assert kind.reads_frames == bool(card_of(name).model.reads_frames)


@pytest.mark.parametrize(("name", "flow_size"), PLAIN + VARIANTS)
def test_the_prefix_tree_and_beam_search_agree_with_single_steps(name, flow_size):
    model, clips, videos = build(name, flow_size)
    network = model.network

    def log_prob(clip, text):
        state, total, sentence = network.start(videos[clip][None]), 0, model.vocabulary.encode(text.split())
        for word, following in zip([START, *sentence], [*sentence, END], strict=True):
            output, state = network.step(network.embed(torch.tensor([word])), state)
            total += network.logits(output).log_softmax(1)[0, following]
        return total

    owners, sentences = np.repeat([2, 0], 4), TEXTS * 2
    shared, lengths = model.log_prob(clips, sentences, owners)
    plain = torch.stack(list(map(log_prob, owners, sentences)))
    torch.testing.assert_close(shared, plain)
    assert lengths.tolist() == [4, 3, 5, 3] * 2
    ours, theirs = (torch.autograd.grad(side.mean(), list(network.parameters())) for side in (shared, plain))
    torch.testing.assert_close(ours, theirs)
    assert all(gradient.abs().sum() > 0 for gradient in ours)
    found = dict(model.generate(clips, 5, max_words=4)[1])
    assert list(found.values()) == pytest.approx([log_prob(1, one).item() for one in found], abs=1e-4)


@pytest.mark.parametrize(("name", "flow_size"), [*PLAIN, (OUTSIDE, 2), ("temporal with concepts", 2)])
def test_it_learns_under_the_listwise_objective(tmp_path, monkeypatch, name, flow_size):
    monkeypatch.setattr(Checkpoints, "save", lambda *_: None)  # 50 writes to disk would take most of the time
    model, clips, _ = build(name, flow_size)
    first_is_better = np.array([[0, 1], [-1, 0]], np.int8)
    lists = [RankedList(one, [one, TEXTS[n - 1]], [1, 0], first_is_better) for n, one in enumerate(TEXTS)]
    train = {"epochs": 50, "min_batches": 1, "learning_rate": 0.04, "ranking": "logistic"}
    data = TrainingSet(clips, np.arange(4), TEXTS, lists)
    fit(model, data, None, experiment(train=train).train, 0, Checkpoints(tmp_path, ""), 1e9)
    assert best_captions(model, clips) == TEXTS
    assert model.format_caption(TEXTS[0]) == "w3 W4 w8"


def test_a_new_model_standardises_its_training_clips():
    model, _, videos = build("attention")
    standard = (videos - model.network.centre) * model.network.scale
    torch.testing.assert_close(standard.mean((0, 1)), torch.zeros(6))
    assert standard.square().mean().item() == pytest.approx(1)


def test_fine_tuning_refuses_features_of_another_width(tmp_path):
    parent = build("lstm")[0]
    write_card(tmp_path, parent.save(tmp_path))
    wider = TrainingData(clips_for(parent.card, torch.randn(4, 3, 7)), TEXTS, vocabulary(9))
    with pytest.raises(UserError, match="have 6 numbers per frame, and this experiment's have 7"):
        create_backend(card_of("lstm"), wider, tmp_path, CPU)


def test_a_sentence_is_text_as_people_write_it():
    model, clips, _ = build("lstm")
    found, lengths = model.log_prob(clips, ["W3, w4!", "w3 w4", "new", "unseen"], np.zeros(4, int))
    assert (found[0], found[2], lengths.tolist()) == (found[1], found[3], [3, 3, 2, 2])


@pytest.mark.parametrize(("name", "minds_order"), [("attention", False), ("s2vt", True), ("temporal", True)])
def test_which_decoders_mind_the_order_of_frames(name, minds_order):
    model, clips, videos = build(name)
    forwards, backwards = (
        model.log_prob(some, TEXTS)[0] for some in (clips, clips_for(model.card, videos.flip(1)))
    )
    assert torch.allclose(forwards, backwards, atol=1e-5) != minds_order


def test_fusion_mixes_the_two_networks_probabilities():
    network = build("lstm", 2)[0].network
    rgb, flow = torch.randn(2, 5, 24)
    expected = 0.6 * network.rgb.logits(rgb).softmax(1) + 0.4 * network.flow.logits(flow).softmax(1)
    torch.testing.assert_close(network.logits(torch.cat([rgb, flow], 1)).softmax(1), expected)


def test_the_relevance_loss_counts_each_word_once():
    model, clips, videos = build("lstm_e")
    network = model.network
    sentences = torch.stack([network.words.weight[sorted(set(some))].mean(0) for some in SENTENCES])
    owners = np.array([1, 1, 0, 3])
    found = model.auxiliary_loss(clips, TEXTS, owners)
    torch.testing.assert_close(found, (network.see(videos[owners]) - sentences).square().mean())


def test_concept_scores_name_a_thing_that_no_training_clip_shows(tmp_path):
    things, seen = torch.eye(12), np.arange(11)
    torch.manual_seed(0)
    settings = experiment(
        features=["siglip2"],
        model={"hidden_size": 16, "concepts": True, "noise": 5},
        train={"epochs": 30, "min_batches": 1, "learning_rate": 0.02},
    )
    network = build_decoder(settings.model, 12, 0, 3 + 12)
    network.standardise(things.mean(0), things.var(0, correction=0))
    network.set_meanings(things, 0)
    model, names = as_model(network, 15), texts([3 + thing] for thing in range(12))
    data = TrainingSet(as_clips(things), seen, names[:11], [NO_LIST] * 11)
    fit(model, data, None, settings.train.without_lists(), 0, Checkpoints(tmp_path, ""), 1e9)
    assert best_captions(model, data.clips) == names


def test_noise_is_for_training_only():
    (noisy, _, videos), (plain, *_) = build("lstm", noise=1), build("lstm")
    noisy, plain = noisy.network, plain.network
    assert not torch.allclose(noisy.see(videos), plain.see(videos))
    assert torch.equal(noisy.eval().see(videos), plain.see(videos))


@pytest.mark.parametrize("name", ["lstm", "attention"])
def test_clips_for_unpaired_captions_lie_among_the_real_ones_and_resemble_their_texts(name):
    model = build(name)[0]
    real = clips_for(model.card, rows := 5 + 2 * torch.randn(900, 1, 6).expand(-1, 3, -1))
    embeddings = np.random.default_rng(1).normal(-3, 0.1, (900, 3))
    found = model._videos(model.clips_for_texts(embeddings, real, 0)).numpy()
    assert (found.shape, found.dtype) == (model._videos(real).shape, np.float32)
    own, others = found.reshape(900, -1)[:, 1:4], found[..., [0, 4, 5]]
    np.testing.assert_allclose(own.mean(0), rows.mean((0, 1))[1:4], atol=0.2)
    assert own.std() == pytest.approx(2, abs=0.1)
    np.testing.assert_allclose(others - rows.mean((0, 1))[[0, 4, 5]].numpy(), 0, atol=1e-4)
    assert np.corrcoef(own.ravel(), embeddings.ravel())[0, 1] == pytest.approx(5**-0.5, abs=0.05)
