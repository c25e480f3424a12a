"""Weight files with random numbers in the published layouts. They test loading, not quality."""

import timm
import torch
import torchvision
from safetensors.torch import save_file

C3D_CHANNELS = {
    **{"1a": (3, 64), "2a": (64, 128), "3a": (128, 256), "3b": (256, 256)},
    **{"4a": (256, 512), "4b": (512, 512), "5a": (512, 512), "5b": (512, 512)},
}


def _random(shape):
    scale = (2 / torch.Size(shape[1:]).numel()) ** 0.5 if len(shape) > 1 else 0.1
    return (torch.randn(shape) * scale).half()


def vgg19_state():
    """Torchvision's keys, as far as fc6."""
    torch.manual_seed(0)
    with torch.device("meta"):
        shapes = {key: tensor.shape for key, tensor in torchvision.models.vgg19().state_dict().items()}
    return {
        key: _random(shape) for key, shape in shapes.items() if key.startswith(("features", "classifier.0"))
    }


def c3d_state():
    """mmaction's keys."""
    torch.manual_seed(0)
    shapes = {f"conv{name}.conv": (after, before, 3, 3, 3) for name, (before, after) in C3D_CHANNELS.items()}
    shapes["fc6"] = (4096, 8192)
    return {
        f"{layer}.{part}": _random(shape[:length])
        for layer, shape in shapes.items()
        for part, length in (("weight", None), ("bias", 1))
    }


def write_tiny_backbone(path, seed=0):
    """Returns its entry for `features`."""
    torch.manual_seed(seed)
    save_file(timm.create_model("test_resnet").state_dict(), path)
    return {"backbone": "test_resnet", "weights": str(path), "frames": 2}
