"""Starting from a trained network whose vocabulary has grown."""

import torch

from lstm_ls.models.decoder import Decoder


@torch.no_grad()
def inherit(network: Decoder, parent: Decoder) -> None:
    """Copy the parent's weights. Rows for new words start as the average known word, a little perturbed."""
    ours = network.state_dict()
    for name, theirs in parent.state_dict().items():
        if ours[name].shape == theirs.shape:
            ours[name].copy_(theirs)
        else:
            ours[name][len(theirs) :].mul_(0.1).add_(theirs.mean(0))
            ours[name][: len(theirs)] = theirs
