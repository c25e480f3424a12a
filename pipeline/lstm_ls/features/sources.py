"""Where a backbone's weights are published, and with which checksums.

These are not settings, since a setting would enter the keys of work that is done.
"""

from pathlib import Path
from urllib.parse import urlsplit

from huggingface_hub import is_offline_mode

from lstm_ls.config.settings import Backbone
from lstm_ls.features.spec import Source

# The files that must lie beside the weight file.
COMPANIONS = dict.fromkeys(("dinov2", "siglip"), ("config.json", "preprocessor_config.json"))
COMPANIONS["vlm"] = ("config.json", "tokenizer_config.json")

# By the first source. Each is another file of the same network, from the same publisher or from the first's.
SECOND_SOURCES = {
    "timm/vgg19.tv_in1k": "https://download.pytorch.org/models/vgg19-dcbb9e9d.pth",
    "https://download.openmmlab.com/mmaction/recognition/c3d/c3d_sports1m_pretrain_20201016-dcc47ddc.pth": (
        "https://open-mmlab.s3.ap-northeast-2.amazonaws.com/pretrain/third_party/"
        "c3d_caffe_sports1m_pretrain-c8182401.pth"
    ),
}
# How each file's SHA-256 begins, as its publisher has it in its name. So a mirror's copy is checked too.
CHECKSUMS = {
    "vgg19-dcbb9e9d.pth": "dcbb9e9d",
    "c3d_sports1m_pretrain_20201016-dcc47ddc.pth": "dcc47ddc",
    "c3d_caffe_sports1m_pretrain-c8182401.pth": "c8182401",
}


def sources_of(backbone: Backbone) -> list[Source]:
    """Return the sources of a backbone's weights, in the order in which they are tried."""
    hub = None if backbone.weights else backbone.hub
    url = None if backbone.weights or hub else backbone.url
    if backbone.family == "timm" and not (backbone.weights or hub or url):
        from lstm_ls.features.backbones.timm_model import published_at

        hub, url = published_at(backbone.backbone)
    own = backbone.model_dump(include={"backbone", "family", "weights", "revision"})
    first = Source(**own, hub=hub, url=url)
    second = None if backbone.revision or is_offline_mode() else SECOND_SOURCES.get(hub or url or "")
    return [first, *([Source(**own, hub=None, url=second)] if second else [])]


def checksum_of(url: str) -> str:
    """Return the start of a file's published SHA-256, or nothing if none is published."""
    return CHECKSUMS.get(Path(urlsplit(url).path).name, "")


def own_copy_advice(backbone: str) -> str:
    return f"Give the place of your copy in your config file: backbones: {{{backbone}: {{weights: PATH}}}}"
