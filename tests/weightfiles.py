"""Weight files with random numbers in the published layouts. They test loading, not quality."""

import json

import torch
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
    import torchvision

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
    import timm

    torch.manual_seed(seed)
    save_file(timm.create_model("test_resnet").state_dict(), path)
    return {"backbone": "test_resnet", "weights": str(path), "frames": 2}


def write_tiny_siglip(folder, words=("a", "wall", "red", "green", "blue", "white"), width=16):
    """Both encoders and a tokenizer, in the published layout. Returns its entry for `features`."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import SiglipConfig, SiglipModel

    torch.manual_seed(0)
    sizes = {
        "hidden_size": width,
        "intermediate_size": width,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    tokens = {word: number for number, word in enumerate(["<unk>", "<pad>", *words])}
    text = {"vocab_size": len(tokens), "max_position_embeddings": 8, "bos_token_id": 0, "eos_token_id": 0}
    config = SiglipConfig(
        text_config=sizes | text, vision_config=sizes | {"image_size": 32, "patch_size": 16}
    )
    SiglipModel(config).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel(tokens, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))
    pixels = {
        "size": {"height": 32, "width": 32},
        "resample": 2,
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(pixels))
    return {"backbone": "siglip2", "weights": str(folder), "frames": 2}


def write_tiny_vlm(folder, kind, **saving):
    """A video-language model with its processor. Returns its entry for `features`."""
    from huggingface_hub import snapshot_download
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import (
        AutoConfig,
        AutoModelForImageTextToText,
        AutoProcessor,
        CLIPImageProcessor,
        LlavaConfig,
        LlavaProcessor,
        PreTrainedTokenizerFast,
    )

    from defaults import backbone

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    language = sizes | {"num_key_value_heads": 2, "head_dim": 8, "initializer_range": 0.5}
    if kind == "smolvlm":
        published = backbone("smolvlm")
        files = snapshot_download(published.hub, revision=published.revision, allow_patterns="*.json")
        config, processor = AutoConfig.from_pretrained(files), AutoProcessor.from_pretrained(files)
        config.text_config.update(language)
        config.vision_config.update(sizes)
    else:
        letters = ["<s>", "</s>", "<image>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
        bytewise = Tokenizer(models.BPE({letter: number for number, letter in enumerate(letters)}, []))
        bytewise.pre_tokenizer, bytewise.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
        tokenizer = PreTrainedTokenizerFast(
            tokenizer_object=bytewise, eos_token="</s>", extra_special_tokens={"image_token": "<image>"}
        )
        template = "Q: {% for part in messages[0].content %}{{ part.get('text', '<image>') }}{% endfor %} A:"
        pixels = CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
        processor = LlavaProcessor(pixels, tokenizer, 16, "default", template, num_additional_image_tokens=1)
        config = LlavaConfig(
            vision_config=sizes | {"model_type": "clip_vision_model", "image_size": 32, "patch_size": 16},
            text_config=language | {"model_type": "llama", "vocab_size": len(letters), "eos_token_id": 1},
            image_token_index=2,
        )
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder, **saving)
    processor.save_pretrained(folder)
    return {"backbone": "smolvlm", "weights": str(folder), "frames": 2}
