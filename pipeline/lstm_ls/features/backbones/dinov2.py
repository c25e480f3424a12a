"""DINOv2: its class token, after the last layer norm."""

from functools import partial

from transformers import Dinov2Model

from lstm_ls.features.backbones import pretrained

load = partial(pretrained.load_pretrained, Dinov2Model)
