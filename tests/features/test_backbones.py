import json

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from torch.nn import functional

from defaults import backbone, experiment
from lstm_ls.features.backbones import c3d, vgg19
from lstm_ls.features.extraction import Extractor
from lstm_ls.features.pinning import describe, pinned_weights
from lstm_ls.features.pooling import mean_pool
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.decoding import decode
from lstm_ls.video.requests import Span
from videofiles import write_video
from weightfiles import C3D_CHANNELS, c3d_state, vgg19_state, write_tiny_backbone, write_tiny_siglip


def extractor_of(settings):
    spec = describe(settings)
    return Extractor(spec, pinned_weights(spec), torch.device("cpu"))


def features_of(extractor, videos):
    sampling, geometry = extractor.spec.sampling, extractor.spec.geometry
    return [extractor(decode(Span(video), sampling, geometry).pixels) for video in videos]


def assert_close(ours, theirs):
    theirs = theirs.detach().numpy()
    assert theirs.std() > 0
    np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())


def assert_same_weights(ours, theirs):
    assert all(torch.equal(*pair) for pair in zip(ours.parameters(), theirs.parameters(), strict=True))


@pytest.fixture(scope="module")
def still(tmp_path_factory):
    """A picture, and a lossless video of it."""
    coarse = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    picture = Image.fromarray(coarse).resize((320, 240), Image.Resampling.BICUBIC)
    path = tmp_path_factory.mktemp("still") / "still.mkv"
    return picture, write_video(path, [np.asarray(picture)], codec="ffv1", pix_fmt="bgr0")


def test_vgg19_equals_torchvisions_fc6_in_both_layouts(tmp_path, still):
    import timm
    import torchvision

    picture, video = still
    state = vgg19_state()
    with torch.device("meta"):
        reference, timm_keys = torchvision.models.vgg19(), timm.create_model("vgg19").state_dict()
    reference.load_state_dict(
        {key: tensor.float() for key, tensor in state.items()}, strict=False, assign=True
    )
    reference.classifier = reference.classifier[:2]
    expected = reference.eval()(torchvision.models.VGG19_Weights.IMAGENET1K_V1.transforms()(picture)[None])
    assert expected.shape == (1, 4096)

    torch.save(state, file := tmp_path / "weights")
    extractor = extractor_of(backbone("vgg19", weights=file, frames=1))
    assert_close(*features_of(extractor, [video]), expected)

    renamed = {key.replace("classifier.0", "pre_logits.fc1"): tensor for key, tensor in state.items()}
    save_file({key: tensor.view(timm_keys[key].shape) for key, tensor in renamed.items()}, file)
    assert_same_weights(vgg19.load("vgg19", file)[0], extractor.network)
    file.unlink()


def plain_c3d(state, inputs):
    for name in C3D_CHANNELS:
        weight, bias = (state[f"conv{name}.conv.{part}"].float() for part in ("weight", "bias"))
        inputs = functional.conv3d(inputs, weight, bias, padding=1).relu()
        if name == "5b":  # Caffe's last window hangs over the far edge
            inputs = functional.pad(inputs, (0, 1, 0, 1))
        if name in ("1a", "2a", "3b", "4b", "5b"):
            inputs = functional.max_pool3d(inputs, (1, 2, 2) if name == "1a" else 2)
    return functional.linear(inputs.flatten(1), state["fc6.weight"].float(), state["fc6.bias"].float()).relu()


def test_c3d_equals_plain_convolutions_and_loads_each_key_layout(tmp_path):
    state, file = c3d_state(), tmp_path / "c3d.pth"
    torch.save(state | {"fc7.bias": torch.zeros(4096)}, file)  # as mmaction names them
    pixels = np.random.default_rng(0).integers(0, 256, (1, 16, 112, 112, 3), np.uint8)
    extractor = extractor_of(backbone("c3d", weights=file))
    inputs = torch.tensor(pixels[..., [2, 1, 0]]).float() - torch.tensor([104, 117, 128])
    assert_close(extractor(pixels), plain_c3d(state, inputs.permute(0, 4, 1, 2, 3)))
    assert (extractor.spec.geometry.resize, extractor.spec.sampling.length) == ((128, 171), 16)

    fine_tuned = [f"backbone.{key}" for key in state]
    caffe_port = [key.replace(".conv.", ".").replace("1a", "1").replace("2a", "2") for key in state]
    for keys, order, mean in (
        (fine_tuned, "rgb", (104, 117, 128)),
        (caffe_port, "bgr", (90.25, 97.66, 101.41)),
    ):
        torch.save(dict(zip(keys, state.values(), strict=True)), file)
        network, preprocessing = c3d.load("c3d", file)
        assert_same_weights(network, extractor.network)
        assert preprocessing == extractor.spec.preprocessing.model_copy(
            update={"channel_order": order, "mean": mean}
        )
    file.unlink()


def test_a_timm_model_by_name_equals_timms_own(still):
    import timm

    picture, video = still
    reference = timm.create_model("resnet18", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(reference))
    extractor = extractor_of(backbone("resnet18", frames=1))
    assert_close(*features_of(extractor, [video]), reference(transform(picture)[None]))
    assert len(extractor.spec.revision) == 40


def test_dinov2_equals_the_transformers_pipeline(still):
    import transformers

    picture, video = still
    settings = backbone("dinov2", frames=1)
    extractor = extractor_of(settings)
    folder = pinned_weights(extractor.spec).parent
    inputs = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")(
        picture, return_tensors="pt"
    )
    assert_close(
        *features_of(extractor, [video]),
        transformers.AutoModel.from_pretrained(folder)(**inputs).pooler_output,
    )
    with pytest.raises(UserError, match="does not hold the weights of siglip2"):
        describe(backbone("siglip2", weights=folder))
    with pytest.raises(UserError, match="must be a folder"):
        describe(backbone("dinov2", weights=folder / "config.json"))


def test_siglip2_agrees_with_the_reference_features(shared):
    reference = np.load(shared / "msvd/siglip2_reference.npz")
    videos = [next((shared / "msvd/YouTubeClips").glob(f"{name}.*")) for name in reference["ids"][:1]]
    for ours, theirs in zip(
        features_of(extractor_of(backbone("siglip2")), videos), reference["features"], strict=False
    ):
        ours, theirs = (mean_pool(rows, experiment().pool) for rows in (ours, theirs))
        assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) >= 0.98


def test_channel_order_and_mean_can_be_overridden(tmp_path):
    tiny = write_tiny_backbone(tmp_path / "tiny")
    usual, changed = (
        extractor_of(backbone(tiny["backbone"], weights=tiny["weights"], **changes))
        for changes in ({"mean": [10, 10, 10]}, {"mean": [30, 30, 30], "channel_order": "bgr"})
    )
    pixels = np.random.default_rng(0).integers(0, 200, (2, 1, 160, 160, 3), np.uint8)
    np.testing.assert_allclose(changed(pixels[..., ::-1] + 20), usual(pixels), atol=1e-5)
    assert changed.spec.identity != usual.spec.identity


def test_float32_is_not_rounded_to_tf32(tmp_path):
    tiny = write_tiny_backbone(tmp_path / "tiny")
    extractor = extractor_of(backbone(tiny["backbone"], weights=tiny["weights"], precision="float32"))
    seen = []
    extractor.network.register_forward_hook(lambda *_: seen.append(torch.backends.cudnn.conv.fp32_precision))
    extractor(np.zeros((1, 1, 160, 160, 3), np.uint8))
    assert (seen, torch.backends.cudnn.conv.fp32_precision) == (["ieee"], "tf32")


def test_only_a_clip_that_equals_the_one_before_it_skips_the_network(tmp_path):
    extractor = extractor_of(backbone("siglip2", weights=write_tiny_siglip(tmp_path)["weights"]))
    passes = []
    extractor.network.register_forward_hook(lambda *_: passes.append(1))
    pixels = np.random.default_rng(0).integers(0, 255, (2, 1, 32, 32, 3), np.uint8)
    first = extractor(pixels)
    assert (extractor(pixels.copy()).tolist(), len(passes)) == (first.tolist(), 1)
    pixels[1, 0, 5, 5, 0] += 1  # one level of one pixel, in the same buffer
    assert not np.array_equal(extractor(pixels), first)
    assert extractor(pixels[:1]).shape == (1, 16)
    assert len(passes) == 3


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_weight_file_never_runs_code(tmp_path):
    torch.save({"conv1.weight": Trap(tmp_path / "ran")}, tmp_path / "c3d.pickle")
    with pytest.raises(UserError, match="could run code"):
        describe(backbone("c3d", weights=tmp_path / "c3d.pickle"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("config.json", {"vision_config": {"_attn_implementation_internal": "absent/kernel"}}),
        ("config.json", {"quantization_config": {"quant_method": "absent"}}),
        ("config.json", {"transformers_weights": "other.safetensors"}),
        ("adapter_config.json", {}),
    ],
)
def test_files_beside_the_weights_never_name_code(tmp_path, file, settings):
    write_tiny_siglip(tmp_path)
    (tmp_path / file).write_text(json.dumps(json.loads((tmp_path / "config.json").read_text()) | settings))
    with pytest.raises(UserError, match="could run code"):
        describe(backbone("siglip2", weights=tmp_path))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("test_resnet", lambda file: file.unlink(), r"no file .*tiny\.\n.*weights: PATH"),
        ("test_resnet", lambda file: file.write_bytes(file.read_bytes()[:-10]), "not a whole"),
        ("test_resnet", lambda file: file.write_bytes(b""), "not a whole"),
        ("test_resnet", lambda file: file.write_text("<html>Not found</html>"), "not a whole"),
        ("resnet18", lambda file: None, "does not hold the weights of resnet18"),
        ("vgg19", lambda file: None, "does not hold the weights of VGG19: it lacks"),
        ("local-dir:.", lambda file: None, "not a timm model"),
        ("resnet81", lambda file: None, "not a timm model.* Similar timm models: resnet"),
    ],
)
def test_wrong_weights_are_an_error_and_never_a_random_start(tmp_path, name, change, message):
    write_tiny_backbone(tmp_path / "tiny")
    change(tmp_path / "tiny")
    with pytest.raises(UserError, match=message):
        describe(backbone(name, weights=tmp_path / "tiny"))


def test_weights_that_changed_since_they_were_pinned_are_refused(tmp_path):
    write_tiny_backbone(tmp_path / "tiny")
    spec = describe(backbone("test_resnet", weights=tmp_path / "tiny"))
    write_tiny_backbone(tmp_path / "tiny", seed=1)
    with pytest.raises(UserError, match="is not the weight file"):
        pinned_weights(spec)
