import numpy as np
import pytest
import torch
from torch import nn

from lstm_ls.config.load import load_config
from lstm_ls.features.extraction import Extractor
from lstm_ls.features.int8 import Int8Linear
from lstm_ls.features.pinning import describe, pinned_weights
from lstm_ls.features.pooling import mean_pool
from lstm_ls.runtime.errors import UserError
from weightfiles import write_tiny_backbone, write_tiny_siglip


@pytest.mark.parametrize("bias", [True, False])
def test_a_huge_channel_or_token_does_not_round_the_others_away(bias):
    torch.manual_seed(0)
    layer, inputs = nn.Linear(128, 32, bias=bias).requires_grad_(False), torch.randn(2, 5, 128)
    inputs[..., 3] *= 30
    layer.weight[:, 3] /= 30
    inputs[0, 0] *= 1000
    inputs[1, 1] = 0
    errors = (Int8Linear(layer)(inputs) - layer(inputs)).norm(dim=-1)
    assert (errors <= 0.1 * layer(inputs).norm(dim=-1)).all()


def test_a_real_transformer_keeps_its_features_in_a_store_of_their_own():
    config = load_config(
        {"experiments": {"two": {"features": ["dinov2", {"backbone": "dinov2", "precision": "int8"}]}}}
    )
    specs = [describe(backbone) for backbone in config.experiments["two"].features]
    assert specs[0].identity != specs[1].identity
    # Detail at every scale, as in a photograph. Flat drawings lose more.
    random = np.random.default_rng(0)
    layers = [random.random((4, 1, 224 // n, 224 // n, 3)).repeat(n, 2).repeat(n, 3) for n in (1, 4, 14, 56)]
    pixels = (255 * np.mean(layers, 0)).astype(np.uint8)
    exact, quick = (
        mean_pool(
            Extractor(one, pinned_weights(one), torch.device("cpu"))(pixels),
            config.experiments["two"].pool,
        )
        for one in specs
    )
    assert 0.99 < exact @ quick / np.linalg.norm(exact) / np.linalg.norm(quick) < 0.999999


def described(name, weights):
    features = [{"backbone": name, "weights": weights, "precision": "int8"}]
    return describe(
        load_config({"experiments": {"one": {"features": features}}}).experiments["one"].features[0]
    )


def test_siglip_gets_8_bit_layers_and_the_quicker_gelu(tmp_path):
    write_tiny_siglip(tmp_path, width=64)
    spec = described("siglip2", tmp_path)
    network = Extractor(spec, pinned_weights(spec), torch.device("cpu")).network
    kinds = {type(layer) for layer in network.modules()}
    assert Int8Linear in kinds
    assert {kind for kind in kinds if "gelu" in kind.__name__.lower()} == {nn.GELU}


def test_a_network_that_would_gain_nothing_is_refused_before_any_decoding(tmp_path):
    write_tiny_backbone(tmp_path / "tiny")
    with pytest.raises(UserError, match="is for transformers"):
        described("test_resnet", tmp_path / "tiny")


def test_a_token_comes_out_the_same_with_any_others_and_on_any_threads():
    torch.manual_seed(0)
    layer, inputs, threads = Int8Linear(nn.Linear(64, 8)), torch.randn(700, 64), torch.get_num_threads()
    try:
        torch.set_num_threads(3)
        together, alone = layer(inputs), layer(inputs[-1:])
    finally:
        torch.set_num_threads(threads)
    torch.testing.assert_close(together, layer(inputs))
    torch.testing.assert_close(together[-1:], alone)
