"""The network and the objective, against the paper's equations written out plainly."""

import itertools
import math
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from defaults import experiment
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.captioning.backends.lstm.prefix_tree import build_tree, energies, pad_sentences
from lstm_ls.captioning.backends.lstm.vocabulary import END, SIGNS, START
from lstm_ls.config.settings import Train
from lstm_ls.lists.triplets import graded_matrices, triplet_matrices
from lstm_ls.training.diagnostics import pair_shares
from lstm_ls.training.loop import batch_loss
from lstm_ls.training.objectives import RANKING_TERMS, objective, ranking_term
from rankedlists import training_set
from tinymodels import as_clips, as_model, texts

pytestmark = pytest.mark.quick

SIZE, FEATURES, WORDS = 5, 4, 6
MODEL = experiment(model={"hidden_size": SIZE, "dropout": 0}).model
TRAIN = experiment().train
SENTENCES = st.lists(st.integers(2, WORDS - 1), max_size=6)


def small_network():
    torch.manual_seed(0)
    network = LstmDecoder(MODEL, FEATURES, WORDS).double()
    videos = torch.randn(3, FEATURES).double()  # pooling rounds to float32
    network.standardise(videos.mean(0), videos.var(0))
    return network, videos


def plain_energy(network, video, sentence):
    """One sentence through torch's own LSTM, on the same parameters."""
    weights = {
        "weight_ih_l0": network.input_gates.weight,
        "bias_ih_l0": network.input_gates.bias,
        "weight_hh_l0": network.recurrent_gates.weight,
        "bias_hh_l0": torch.zeros(4 * SIZE, dtype=torch.double),
    }
    first = network.video((video - network.centre) * network.scale)
    inputs = torch.cat([first[None], network.words(torch.tensor([START, *sentence]))])
    outputs, _ = torch.func.functional_call(nn.LSTM(SIZE, SIZE).double(), weights, inputs)
    return nn.functional.cross_entropy(
        network.softmax(outputs[1:]), torch.tensor([*sentence, END]), reduction="sum"
    )


def assert_same_with_gradients(network, ours, plain):
    torch.testing.assert_close(ours, plain)
    mix = torch.randn_like(ours)
    parameters = list(network.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(side, parameters, mix) for side in (ours, plain)))


@given(st.lists(st.tuples(st.integers(0, 2), SENTENCES), min_size=1, max_size=12))
def test_shared_prefixes_equal_a_plain_lstm(pairs):
    network, videos = small_network()
    tree = build_tree(np.array([clip for clip, _ in pairs]), pad_sentences([words for _, words in pairs]))
    plain = torch.stack([plain_energy(network, videos[clip], words) for clip, words in pairs])
    assert_same_with_gradients(network, energies(network, videos, tree), plain)
    prefixes = {(clip, *words[:length]) for clip, words in pairs for length in range(len(words) + 1)}
    assert sum(tree.widths) == len(prefixes)


@pytest.mark.parametrize("per_word", [False, True])
def test_a_batch_scores_each_list_against_the_captions_own_video(per_word):
    network, videos = small_network()
    sentences, clips = [[3, 4], [3, 5, 5], [4], [5, 3]], np.array([2, 2, 0, 1])
    members = np.array([[0, 1, 3], [1, 3, 2], [2, 0, -1], [3, 1, 0]])
    distances = np.array([[0, 2, 2], [0, 1, 3], [0, 1, -1], [0, 1, 2]])
    data = training_set(as_clips(videos), clips, texts(sentences), members, distances)
    rows = [2, 0, 1]

    plain = 0
    for row in rows:
        energy = [plain_energy(network, videos[clips[row]], sentence) for sentence in sentences]
        plain += 0.5 * energy[row]
        if per_word:
            energy = [one / (len(sentence) + 1) for one, sentence in zip(energy, sentences, strict=True)]
        for i, j in itertools.permutations(np.flatnonzero(members[row] >= 0), 2):
            triplet = np.sign(distances[row, j] - distances[row, i])  # Eq. 7
            relaxed = -(energy[members[row, i]] - energy[members[row, j]])  # Eq. 10
            plain += 0.3 * -relaxed * triplet / 6  # Eq. 11, over the 6 ordered pairs
    settings = experiment(
        train={"likelihood_weight": 0.5, "listwise_weight": 0.3, "per_word": per_word}
    ).train
    assert_same_with_gradients(
        network, batch_loss(as_model(network, WORDS), data.batch(np.array(rows)), settings), plain / len(rows)
    )


def test_the_unranked_control_shares_the_likelihood_among_neighbours():
    settings = experiment(train={"listwise_weight": 0, "neighbour_share": 0.3}).train
    own, listed = torch.tensor([10.0, 1.0]), torch.tensor([[10.0, 20, 40], [1, 1, 1]])
    is_neighbour = torch.tensor([[False, True, True], [False, False, False]])
    found = objective(own, listed, torch.ones(2, 3), torch.zeros(2, 3, 3), is_neighbour, settings)
    assert found.item() == pytest.approx((0.7 * 10 + 0.3 * 30 + 1) / 2)


def test_shares_of_tied_and_ordered_pairs():
    network, videos = small_network()
    sentences = [[3], [3, 4, 5], [5, 5, 4, 4, 3, 3]]
    energy = [plain_energy(network, videos[0], sentence) for sentence in sentences]
    assert energy[0] < energy[1] < energy[2]
    members, distances = [[0, 1, 2], [1, 0, 2], [2, 0, -1]], [[0, 1, 1], [0, 1, 2], [0, 3, -1]]
    data = training_set(as_clips(videos), [0, 0, 0], texts(sentences), members, distances)
    assert pair_shares(as_model(network, WORDS), data) == pytest.approx(
        {"tied_pairs": 1 / 7, "ordered_pairs": 4 / 6}
    )


@pytest.mark.parametrize(
    ("ranking", "cost"),
    [
        ("linear", lambda lead: -lead),
        ("logistic", lambda lead: math.log1p(math.exp(-lead))),
        ("hinge", lambda lead: max(0, 1.5 - lead)),
    ],
)
@given(st.lists(st.tuples(st.integers(0, 3), st.floats(0, 15)), min_size=2, max_size=6))
def test_ranking_terms(ranking, cost, listed):
    pairs = list(itertools.combinations(sorted(listed), 2))
    expected = sum(cost(far[1] - near[1]) for near, far in pairs if near[0] < far[0]) / len(pairs)
    triplets = torch.tensor(triplet_matrices(np.array([[distance for distance, _ in listed]])))
    found = torch.tensor([[energy for _, energy in listed]], dtype=torch.double)
    settings = TRAIN.model_copy(update={"ranking": ranking, "margin": 1.5})
    assert ranking_term(found, triplets, settings).item() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("ranking", "cost"),
    [
        ("linear", lambda lead, gap: -lead * gap),
        ("logistic", lambda lead, gap: math.log1p(math.exp(-lead)) * gap),
        ("hinge", lambda lead, gap: max(0, 1.5 * gap - lead)),
    ],
)
def test_graded_ranking_terms(ranking, cost):
    triplets = torch.tensor(graded_matrices(np.array([[0, 1, 3, -1]])))  # gaps of 1, 3 and 2: their mean is 2
    settings = TRAIN.model_copy(update={"ranking": ranking, "margin": 1.5})
    found = ranking_term(torch.tensor([[4.0, 6, 5, 0]]), triplets, settings)
    assert found.item() == pytest.approx((cost(2, 0.5) + cost(1, 1.5) + cost(-1, 1)) / 6)


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(0, 15)), min_size=2, max_size=6))
def test_the_expected_risk_is_the_mean_distance_of_a_sampled_sentence(listed):
    distances, energies = np.array(listed).T
    matrices = graded_matrices(np.array([[*distances, -1]]))
    found = ranking_term(
        torch.tensor([[*energies, 0]]), torch.tensor(matrices), TRAIN.model_copy(update={"ranking": "chance"})
    )
    gaps = np.abs(distances[:, None] - distances)
    expected = np.average(distances - distances.mean(), weights=np.exp(-energies))
    scale = gaps[gaps > 0].mean() * (len(listed) + 1) / 2 if gaps.any() else 1
    assert found.item() == pytest.approx(expected / scale, abs=1e-6)


def test_the_settings_name_every_ranking_term():
    assert set(get_args(Train.model_fields["ranking"].annotation)) == set(RANKING_TERMS)


def test_a_very_unlikely_word_has_a_finite_cost():
    network, videos = small_network()
    network.softmax.bias.data[3] = -5000
    found = energies(network, videos, build_tree(np.array([0]), pad_sentences([[3]])))
    assert_same_with_gradients(network, found[0], plain_energy(network, videos[0], [3]))


def test_dropout_keeps_the_mean_and_is_off_in_evaluation():
    torch.manual_seed(0)
    network, ones = (
        LstmDecoder(experiment(model={"hidden_size": 2, "dropout": 0.2}).model, 2, 4),
        torch.ones(9999),
    )
    assert network.dropout(ones).unique().tolist() == [0, 1.25]
    assert network.dropout(ones).mean().item() == pytest.approx(1, abs=0.02)
    assert torch.equal(network.eval().dropout(ones), ones)


@pytest.mark.parametrize(("size", "millions"), [(128, 3.6), (256, 7.5), (512, 16.0), (1024, 36.2)])
def test_parameter_counts_of_table_4(size, millions):
    with torch.device("meta"):
        network = LstmDecoder(experiment(model={"hidden_size": size}).model, 4096 + 4096, 9462 + len(SIGNS))
    assert sum(tensor.numel() for tensor in network.parameters()) == pytest.approx(millions * 1e6, rel=0.02)
