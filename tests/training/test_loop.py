"""The training loop: what it learns, which epoch it keeps, and resuming."""

import itertools

import numpy as np
import pytest
import torch

from defaults import experiment
from lstm_ls.captioning.backends.lstm.concepts import ConceptDecoder
from lstm_ls.captioning.backends.lstm.fine_tuning import inherit
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.captioning.backends.lstm.temporal import TemporalDecoder
from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.validation import References
from lstm_ls.training import loop, validation
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.validation import Validation
from rankedlists import training_set
from tinymodels import as_clips, as_model, best_captions, texts

MODEL = experiment(model={"hidden_size": 64, "dropout": 0.1}).model
SENTENCES = texts([3, 4 + clip, 10 + clip % 2] for clip in range(6))
VIDEOS = torch.eye(6)
CLIPS = as_clips(VIDEOS)
DATA = training_set(CLIPS, range(6), SENTENCES, (np.arange(6)[:, None] + [0, 2, 1]) % 6, 6 * [[0, 2, 4]])
TRAIN = experiment(train={"epochs": 4, "min_batches": 3, "learning_rate": 0.02}).train


def train(folder, *, seed=0, validate=None, inputs="data", **changes):
    settings = TRAIN.model_copy(update=changes)
    torch.manual_seed(seed)
    network = LstmDecoder(MODEL, 6, 12)
    network.standardise(VIDEOS.mean(0), VIDEOS.var(0, correction=0))
    return network, loop.fit(
        as_model(network, 12), DATA, validate, settings, seed, Checkpoints(folder, inputs), 0
    )


def are_equal(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


@pytest.fixture
def batches(monkeypatch):
    """Counts the batches that are trained, and interrupts the one numbered `stop_at`."""

    def counted(*arguments):
        if counted.count == counted.stop_at:
            counted.count, counted.stop_at = 0, None
            raise KeyboardInterrupt
        counted.count += 1
        return batch_loss(*arguments)

    batch_loss, counted.count, counted.stop_at = loop.batch_loss, 0, None
    monkeypatch.setattr(loop, "batch_loss", counted)
    return counted


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(tmp_path_factory.mktemp("trained"), epochs=40)[0]


def test_it_learns_each_videos_caption(trained):
    assert best_captions(as_model(trained, 12), CLIPS) == SENTENCES


def test_validation_scores_greedy_captions_and_the_references_energy(trained, monkeypatch):
    monkeypatch.setattr(validation, "CLIPS_AT_ONCE", 4)
    model, references = as_model(trained, 12), [[one] for one in SENTENCES]
    references[5] += [SENTENCES[0], "w3"]
    energies = [
        -model.log_prob([clip], [text])[0].item()
        for clip, texts in zip(CLIPS, references, strict=True)
        for text in texts
    ]
    scores = References([list(map(str.split, texts)) for texts in references]).score(
        list(map(str.split, SENTENCES))
    )
    assert scores.cider > 0
    assert Validation(CLIPS, references)(model) == pytest.approx(
        {
            "validation_cider": scores.cider,
            "validation_bleu4": scores.bleu4,
            "validation_loss": np.mean(energies),
        },
        rel=1e-4,
    )


def test_the_lists_count_only_from_listwise_from(tmp_path):
    control, late = (
        [
            epoch["loss"]
            for epoch in train(tmp_path / str(weight), listwise_weight=weight, listwise_from=3)[1].epochs
        ]
        for weight in (0, 1)
    )
    assert [ours == theirs for ours, theirs in zip(late, control, strict=True)] == [True, True, False, False]


def test_no_epoch_before_listwise_from_is_kept(tmp_path):
    ciders = iter([9, 8, 2, 1])
    _, progress = train(
        tmp_path, validate=lambda _: {"validation_cider": next(ciders)}, listwise_from=3, patience=1
    )
    assert (progress.best_epoch, len(progress.epochs)) == (3, 4)


def test_a_network_with_concept_scores_inherits_from_one_without():
    parent, network = LstmDecoder(MODEL, 6, 12), ConceptDecoder(LstmDecoder(MODEL, 6, 12))
    inherit(network, parent)
    assert are_equal(network.inner, parent)


def test_a_seed_gives_the_same_result_twice(tmp_path):
    first, again, other = (train(tmp_path / str(run), seed=seed)[0] for run, seed in enumerate([1, 1, 2]))
    assert are_equal(first, again)
    assert not are_equal(first, other)


@pytest.mark.parametrize("stop_at", [0, 2, 6, 7])
def test_resuming_equals_an_uninterrupted_run(tmp_path, batches, stop_at):
    def validate(model):
        return {"validation_cider": -abs(model.network.softmax.bias[3].item() - 0.1)}

    batches.stop_at = stop_at
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "killed", validate=validate)
    resumed, progress = train(tmp_path / "killed", validate=validate)
    assert batches.count == 12 - stop_at
    whole, whole_progress = train(tmp_path / "whole", validate=validate)
    assert are_equal(resumed, whole)
    assert progress == whole_progress


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-9] + b"123456789", lambda _: b""]
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, batches, damage):
    batches.stop_at = 8
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "killed")
    last = tmp_path / "killed/last.safetensors"
    last.write_bytes(damage(last.read_bytes()))
    resumed, _ = train(tmp_path / "killed")
    assert batches.count == 12 - 7
    assert are_equal(resumed, train(tmp_path / "whole")[0])


def test_a_checkpoint_of_other_data_is_ignored(tmp_path, batches):
    train(tmp_path)
    train(tmp_path, inputs="edited")
    assert batches.count == 24


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    scores, seen = itertools.chain([1, 5, 3, 4], itertools.repeat(9)), []

    def validate(model):
        assert not model.network.training
        seen.append(model.network.softmax.bias.clone())
        return {"validation_cider": next(scores)}

    network, progress = train(tmp_path, validate=validate, epochs=10, patience=2)
    assert (len(progress.epochs), progress.best_epoch) == (4, 2)
    assert [torch.equal(network.softmax.bias, bias) for bias in seen] == [False, True, False, False]


@pytest.mark.parametrize("min_batches", [1, 3])
def test_a_loss_that_is_not_finite_stops_training(tmp_path, min_batches):
    validate = Validation(CLIPS, [["w3"]] * 6)
    with pytest.raises(UserError, match=r"not finite.*learning_rate"):
        train(tmp_path, validate=validate, learning_rate=1e30, min_batches=min_batches)


def test_training_is_strictly_deterministic_as_attention_on_cuda_needs(tmp_path):
    train(tmp_path, epochs=1)
    assert torch.are_deterministic_algorithms_enabled()
    assert not torch.is_deterministic_algorithms_warn_only_enabled()


@pytest.mark.filterwarnings("ignore:put_ does not have a deterministic")
def test_an_operation_with_no_deterministic_form_warns_once_and_changes_no_step(
    tmp_path, monkeypatch, caplog
):
    def batch_loss(*arguments, plain=loop.batch_loss):
        loss = plain(*arguments)
        torch.zeros(1).put_(torch.tensor([0]), torch.ones(1))
        return loss

    expected, _ = train(tmp_path / "plain", epochs=1)
    monkeypatch.setattr(loop, "batch_loss", batch_loss)
    network, _ = train(tmp_path / "odd", epochs=1)
    assert torch.equal(network.softmax.weight, expected.softmax.weight)
    assert caplog.text.count("the same seed may give another model: put_ does not have") == 1


def test_a_grown_network_starts_with_its_parents_captions(trained):
    child = LstmDecoder(MODEL, 6, 15).eval()
    inherit(child, trained)
    assert best_captions(as_model(child, 15), CLIPS) == SENTENCES
    assert len(child.words.weight[12:].unique(dim=0)) == 3


def test_cudnn_may_not_round_the_temporal_encoder_to_tf32():
    network, seen = TemporalDecoder(MODEL, 6, 12), []

    def note(*_):
        seen.append(torch.backends.cudnn.rnn.fp32_precision)

    network.encoder.register_forward_hook(note)
    network.encoder.weight_ih_l0.register_hook(note)
    loss = network.see(torch.ones(2, 3, 6)).sum()
    loop.optimiser_step(network, torch.optim.AdamW(network.parameters()), loss, 0.1, TRAIN)
    assert seen == ["ieee", "ieee"]
