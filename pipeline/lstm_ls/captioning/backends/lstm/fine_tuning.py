"""Starting from a trained network whose vocabulary has grown."""

import torch

from lstm_ls.captioning.backends.lstm.decoder import Decoder


@torch.no_grad()
def inherit(network: Decoder, parent: Decoder) -> None:
    """Copy the parent's weights. Rows for new words start as the average known word, a little perturbed."""
    ours, parents = _tensors(network), _tensors(parent)
    for name in (name for name in parents if name in ours):
        theirs = parents[name]
        if ours[name].shape == theirs.shape:
            ours[name].copy_(theirs)
        else:
            ours[name][len(theirs) :].mul_(0.1).add_(theirs.mean(0))
            ours[name][: len(theirs)] = theirs


def _tensors(network: Decoder) -> dict[str, torch.Tensor]:
    """Return a network's tensors, under names that are the same with concept scores and without."""
    return {name.replace("inner.", ""): tensor for name, tensor in network.state_dict().items()}
