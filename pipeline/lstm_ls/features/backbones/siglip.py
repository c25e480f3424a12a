"""The vision encoder of SigLIP and of fixed-resolution SigLIP 2: its attention-pooled output."""

from functools import partial

from transformers import SiglipVisionModel

from lstm_ls.features.backbones import pretrained

load = partial(pretrained.load_pretrained, SiglipVisionModel)
