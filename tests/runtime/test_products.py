"""oneDNN's products, which only some processors choose, against torch's own."""

import numpy as np
import pytest
import torch

from defaults import experiment
from lstm_ls.config.load import load_config
from lstm_ls.features.extraction import Extractor, describe, described_weights
from lstm_ls.model.lstm.lstm import LstmDecoder
from lstm_ls.model.lstm.prefixes import build_tree, energies, pad_sentences
from lstm_ls.runtime import products
from weightfiles import write_tiny_siglip

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


def both_ways(monkeypatch, compute):
    monkeypatch.setattr(products, "LEAST_ELEMENTS", 0)
    results = []
    for is_preferred in (False, True):
        monkeypatch.setattr(products, "_prefers_onednn", lambda answer=is_preferred: answer)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            results.append(compute())
        assert any(event.name == "mkldnn::_linear_pointwise" for event in profile.events()) == is_preferred
    return results


@pytest.mark.parametrize("count", [1, 300])
def test_energies_and_gradients_are_the_same(monkeypatch, count):
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    network = LstmDecoder(experiment(model={"hidden_size": 24, "dropout": 0}).model, 7, 50)
    videos = torch.randn(3, 7)
    sentences = [random.integers(2, 50, random.integers(9)) for _ in range(count)]
    tree = build_tree(random.integers(3, size=count), pad_sentences(sentences))

    def compute():
        found = energies(network, videos, tree)
        return found, *torch.autograd.grad(found.mean(), list(network.parameters()))

    torch.testing.assert_close(*both_ways(monkeypatch, compute))


def test_strides_are_respected(monkeypatch):
    torch.manual_seed(0)
    inputs, weight, bias = torch.randn(5, 16)[:, ::2], torch.randn(8, 12).T[::2], torch.randn(12)[::2]
    with torch.no_grad():
        torch.testing.assert_close(*both_ways(monkeypatch, lambda: products.linear(inputs, weight, bias)))


def test_autograd_gets_its_gradient(monkeypatch):
    monkeypatch.setattr(products, "_prefers_onednn", lambda: True)
    weight = torch.zeros(products.LEAST_ELEMENTS, 1, requires_grad=True)
    products.linear(torch.ones(3, 1), weight).sum().backward()
    assert (weight.grad == 3).all()


def test_features_are_the_same(monkeypatch, tmp_path):
    write_tiny_siglip(tmp_path)
    config = load_config(
        {"experiments": {"one": {"features": [{"backbone": "siglip2", "weights": tmp_path}]}}}
    )
    description = describe(config.experiments["one"].features[0])
    extractor = Extractor(description, described_weights(description), torch.device("cpu"))
    pixels = np.random.default_rng(0).integers(
        256, size=(2, 1, *description.geometry.crop, 3), dtype=np.uint8
    )
    torch.testing.assert_close(*both_ways(monkeypatch, lambda: extractor(pixels)))


def test_frozen_layers_are_rounded_only_where_that_is_allowed(monkeypatch):
    monkeypatch.setattr(products, "_has_bfloat16", lambda: True)
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(400, 400).requires_grad_(False), torch.randn(3, 400, requires_grad=True)

    def compute():
        return (found := layer(inputs)), *torch.autograd.grad(found.square().sum(), inputs)

    exact = compute()
    products.speed_up(layer)
    torch.testing.assert_close(compute(), exact)
    products.speed_up(layer, may_round=True)
    rough = compute()
    torch.testing.assert_close(rough, exact, rtol=0.02, atol=0.02)
    assert (rough[0] - exact[0]).abs().max() > 1e-4
