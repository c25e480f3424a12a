"""The CUDA paths that need no library but torch, and so no pytest either."""

import unittest

import torch
from torch import nn
from torch.nn import functional

from gputests import DEVICE, REASON
from lstm_ls.captioning.backends.lstm.recurrence import Recurrence, unrolled
from lstm_ls.captioning.backends.lstm.softmax import softmax_costs
from lstm_ls.runtime.devices import choose_device, without_tf32
from lstm_ls.runtime.layers import round_frozen_layers


def assert_close(ours, exact, tolerance=1e-4):
    """TF32 would miss this tolerance by several times."""
    torch.testing.assert_close(ours.cpu().double(), exact, rtol=0, atol=tolerance * exact.abs().max().item())


@unittest.skipUnless(DEVICE, REASON)
class TestTorchAlone(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def test_the_device_is_chosen(self):
        assert choose_device("auto").type == choose_device(DEVICE).type == DEVICE

    def test_convolutions_are_float32(self):
        for convolve, sides in ((functional.conv2d, 2), (functional.conv3d, 3)):
            inputs, weight = torch.randn(2, 64, *[12] * sides), torch.randn(64, 64, *[3] * sides)
            with without_tf32():
                ours = convolve(inputs.to(DEVICE), weight.to(DEVICE))
            assert_close(ours, convolve(inputs.double(), weight.double()))

    def test_a_frozen_layer_is_not_rounded_on_a_gpu(self):
        layer, inputs = nn.Linear(768, 768).requires_grad_(False), torch.randn(4, 768)
        exact = functional.linear(inputs.double(), layer.weight.double(), layer.bias.double())
        network = nn.Sequential(layer)
        if DEVICE == "cuda":
            round_frozen_layers(network)
        assert_close(network.to(DEVICE)(inputs.to(DEVICE)), exact)

    def test_the_softmax_and_its_gradients(self):
        numbers = [torch.randn(shape) for shape in ((600, 32), (900, 32), (900,))]
        rows, words = torch.randint(600, (700,)), torch.randint(900, (700,))
        ours = [one.to(DEVICE, copy=True).requires_grad_() for one in numbers]
        exact = [one.double().requires_grad_() for one in numbers]
        costs = softmax_costs(*ours, rows.to(DEVICE), words.to(DEVICE))
        plain = -functional.linear(*exact).log_softmax(1)[rows, words]
        assert_close(costs, plain)
        for found, wanted in zip(
            *map(torch.autograd.grad, (costs.sum(), plain.sum()), (ours, exact)), strict=True
        ):
            assert_close(found, wanted)

    def test_the_recurrences_gradient(self):
        layer, gates = Recurrence(32), torch.randn(5, 8, 128)

        def gradient(gates):
            h = gates.new_ones(8, 32)
            for step in gates:
                h = layer.add_to(step, h)[:, :32].tanh()
            return torch.autograd.grad(h.sum(), layer.weight)[0]

        layer.double()
        exact = gradient(gates.double())
        with unrolled(layer.to(DEVICE, torch.float32)):
            assert_close(gradient(gates.to(DEVICE)), exact)
