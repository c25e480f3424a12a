import pytest
import torch
from torch import nn

from lstm_ls.runtime import layers

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("bias", [True, False])
def test_only_frozen_layers_are_rounded_and_only_where_the_processor_suits(monkeypatch, bias):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(400, 400, bias).requires_grad_(False), trained := nn.Linear(400, 400))
    inputs, names = torch.randn(3, 400, requires_grad=True), list(network.state_dict())

    def compute():
        return (found := network(inputs)), *torch.autograd.grad(found.square().sum(), inputs)

    exact = compute()
    monkeypatch.setattr(layers, "has_bfloat16", lambda: False)
    layers.round_frozen_layers(network)
    torch.testing.assert_close(compute(), exact)
    monkeypatch.setattr(layers, "has_bfloat16", lambda: True)
    layers.round_frozen_layers(network)
    rough = compute()
    torch.testing.assert_close(rough, exact, rtol=0.02, atol=0.02)
    assert (rough[0] - exact[0]).abs().max() > 1e-4
    assert network[1] is trained and list(network.state_dict()) == names


def test_a_users_own_embeddings_are_left_as_they_are():
    network = type("MyVisionEmbeddings", (nn.Identity,), {})()
    layers.lay_out_by_token(network)
    assert network(("tokens", "size")) == ("tokens", "size")
