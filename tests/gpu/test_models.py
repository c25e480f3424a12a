"""Each backbone and each model gives on a GPU what it gives on a CPU."""

import numpy as np
import pytest
import torch

from defaults import backbone, experiment
from gputests import DEVICE, REASON
from lstm_ls.captioning.backends.loading import new_model
from lstm_ls.captioning.backends.lstm.decoders import DECODERS
from lstm_ls.captioning.card import Features
from lstm_ls.features.backbones.vlm import ARCHITECTURES
from lstm_ls.features.extraction import Extractor, describe, pinned_weights
from lstm_ls.features.text_encoder import TextEncoder
from lstm_ls.lists.triplets import triplet_matrices
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.dataset import Examples
from lstm_ls.training.loop import fit
from tinymodels import texts, words
from weightfiles import c3d_state, vgg19_state, write_tiny_backbone, write_tiny_siglip, write_tiny_vlm

pytestmark = pytest.mark.skipif(not DEVICE, reason=REASON)
BOTH = [torch.device("cpu"), torch.device(DEVICE or "cpu")]


def frames_for(description):
    shape = (2, description.sampling.length, *description.preprocessing.crop, 3)
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def assert_close(cpu, gpu, tolerance):
    np.testing.assert_allclose(gpu, cpu, rtol=0, atol=tolerance * np.abs(cpu).max())


@pytest.mark.parametrize("family", ["vgg19", "c3d", "timm", "siglip", *ARCHITECTURES])
def test_features(tmp_path, family):
    if state := {"vgg19": vgg19_state, "c3d": c3d_state}.get(family):
        torch.save(state(), tmp_path / "weights")
        entry = {"backbone": family, "weights": tmp_path / "weights"}
    elif family in ARCHITECTURES:
        entry = write_tiny_vlm(tmp_path, family)
    else:
        entry = (
            write_tiny_siglip(tmp_path) if family == "siglip" else write_tiny_backbone(tmp_path / "weights")
        )
    exact = describe(backbone(entry["backbone"], weights=entry["weights"], precision="float32"))
    file, frames = pinned_weights(exact), frames_for(exact)
    cpu = Extractor(exact, file, BOTH[0])(frames)
    for precision, tolerance in (("float32", 1e-4), ("mixed", 2e-2)):
        gpu = Extractor(exact.model_copy(update={"precision": precision}), file, BOTH[1])(frames)
        assert gpu.dtype == np.float32
        assert_close(cpu, gpu, tolerance)
    if family == "siglip":
        assert_close(*(TextEncoder(exact, device)(["a red wall", "blue"]) for device in BOTH), 1e-4)
    file.unlink()


def test_float32_takes_over_where_float16_overflows(tmp_path):
    entry = write_tiny_backbone(tmp_path / "weights")
    description = describe(backbone(entry["backbone"], weights=entry["weights"], mean=[-1e8] * 3))
    file, frames = pinned_weights(description), frames_for(description)
    assert_close(*(Extractor(description, file, device)(frames) for device in BOTH), 1e-4)


def check_model(new, videos, sentences, settings, folder):
    """Its energies and captions on both devices; and that it learns, the same from the same seed."""
    models = [new() for _ in range(3)]
    for model in models[1:]:
        model.network.to(BOTH[1])
    energies, captions = [], []
    for model in models[:2]:
        model.network.eval()
        energies.append(model.log_prob(model.tensor(videos), sentences)[0].detach().cpu().numpy())
        captions.append([found[0].caption for found in model.generate(model.tensor(videos), 3, 4)])
    assert_close(*energies, 1e-3)
    assert captions[0] == captions[1]

    lists = np.array([[0, 1], [1, 0]]), triplet_matrices(np.array([[0, 2], [0, 2]]))
    for place, model in enumerate(models[1:]):
        examples = Examples(videos, np.arange(2), sentences, *lists)
        fit(model, examples, None, settings, 0, Checkpoints(folder / str(place), ""), 0)
    first, second = (
        model.log_prob(model.tensor(videos), sentences)[0].detach().cpu() for model in models[1:]
    )
    assert (first.numpy() > energies[1]).all()
    assert torch.equal(first, second)
    # It resumes from a checkpoint that is finished.
    (resumed := new()).network.to(BOTH[1])
    fit(resumed, examples, None, settings, 0, Checkpoints(folder / "0", ""), 0)
    assert torch.equal(resumed.log_prob(resumed.tensor(videos), sentences)[0].detach().cpu(), first)


@pytest.mark.parametrize("decoder", DECODERS)
def test_an_lstm(tmp_path, decoder):
    settings = experiment(
        model={"decoder": decoder, "hidden_size": 24, "frames": 3},
        train={"epochs": 4, "min_batches": 2, "learning_rate": 0.02},
    )
    shape = (2, 3, 6) if settings.model.reads_frames else (2, 6)
    videos, sentences = (
        np.random.default_rng(0).standard_normal(shape, np.float32),
        texts([[3, 4], [3, 5, 6]]),
    )
    text = {"words": words(8), "casing": {}, "capitalise": False}

    def new():
        torch.manual_seed(0)
        return new_model(
            settings.model, Features((None,), [6], settings.pool), text, videos, sentences, None, None
        )

    check_model(new, videos, sentences, settings.train, tmp_path)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_pretrained_model(tmp_path, kind):
    settings = experiment(
        extends="tuned",
        features=[write_tiny_vlm(tmp_path / "vlm", kind)],
        model={"adapter_rank": 2, "adapter_layers": 1},
        train={"min_batches": 5, "listwise_weight": 0.1, "neighbour_share": 0, "learning_rate": 0.001},
    )
    base, sentences = describe(settings.features[0]), ["A cat sits.", "Dogs run!"]
    extractor, frames = Extractor(base, pinned_weights(base), BOTH[0]), frames_for(base)
    videos = np.stack([extractor(frames), extractor(frames // 4)])

    def new():
        torch.manual_seed(0)
        return new_model(
            settings.usable_model, Features((base,), [1], settings.pool), {}, videos, sentences, None, None
        )

    check_model(new, videos, sentences, settings.train, tmp_path)
