import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from defaults import backbone
from lstm_ls.features.pinning import describe, pinned_weights
from lstm_ls.features.query_encoder import QueryEncoder
from lstm_ls.features.text_encoder import TOKENIZER_FILES, TextEncoder
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import file_digest
from weightfiles import write_tiny_siglip

CPU = torch.device("cpu")
TEXTS = ["a red wall", "a blue wall", "a red wall", "red " * 99, "猫"]


@pytest.fixture
def tiny(tmp_path):
    return describe(backbone("siglip2", weights=write_tiny_siglip(tmp_path / "weights")["weights"]))


def test_cached_texts_need_no_weights(tiny, tmp_path):
    first = TextEncoder(tiny, CPU, cache_dir=tmp_path)(TEXTS)
    np.testing.assert_allclose(first, TextEncoder(tiny, CPU)(TEXTS[::-1])[::-1], atol=1e-6)
    assert not np.allclose(first[0], first[1])
    shutil.rmtree(tiny.weights)
    assert TextEncoder(tiny, CPU, cache_dir=tmp_path)(TEXTS[::-1]).tolist() == first[::-1].tolist()
    with pytest.raises(UserError, match="must be a folder"):
        TextEncoder(tiny, CPU, cache_dir=tmp_path)(["a new text"])


def test_a_gpu_does_not_read_the_vectors_of_a_cpu(tiny, tmp_path):
    TextEncoder(tiny, CPU, cache_dir=tmp_path)(TEXTS)
    shutil.rmtree(tiny.weights)
    with pytest.raises(UserError, match="must be a folder"):
        TextEncoder(tiny, torch.device("cuda"), cache_dir=tmp_path)(TEXTS)


def test_a_damaged_cache_is_recomputed(tiny, tmp_path):
    first = TextEncoder(tiny, CPU, cache_dir=tmp_path)(TEXTS)
    (log,) = tmp_path.glob("texts/*/*.log")
    log.write_bytes(log.read_bytes().swapcase())
    assert TextEncoder(tiny, CPU, cache_dir=tmp_path)(TEXTS).tolist() == first.tolist()


@pytest.mark.parametrize("name", TOKENIZER_FILES)
def test_a_damaged_or_missing_tokenizer_is_named(tiny, name):
    (tiny.weights / name).write_text("{")
    with pytest.raises(UserError, match="cannot be read"):
        TextEncoder(tiny, CPU)(TEXTS)
    (tiny.weights / name).unlink()
    with pytest.raises(UserError, match=f"there is no file .*{name}"):
        TextEncoder(tiny, CPU)(TEXTS)


def rewritten(tiny, change):
    file = tiny.weights / "model.safetensors"
    save_file({name: change(tensor) for name, tensor in load_file(file).items()}, file, {"format": "pt"})
    return tiny.model_copy(update={"sha256": file_digest(file)})


def test_the_query_encoder_equals_that_of_transformers(tiny):
    torch.manual_seed(0)
    tiny = rewritten(tiny, lambda tensor: tensor + torch.randn_like(tensor) / 4)  # new biases are all zero
    found = QueryEncoder.open(tiny)(TEXTS)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, TextEncoder(tiny, CPU)(TEXTS), atol=1e-5)


def test_the_query_encoder_declines_what_it_could_get_wrong(tiny):
    settings = tiny.weights / "config.json"
    config = json.loads(text := settings.read_text())
    settings.write_text(json.dumps(config | {"text_config": config["text_config"] | {"hidden_act": "relu"}}))
    assert QueryEncoder.open(tiny) is None
    settings.write_text(text)
    assert QueryEncoder.open(rewritten(tiny, torch.Tensor.bfloat16)) is None
    other = rewritten(tiny, torch.Tensor.float)
    assert QueryEncoder.open(other) and QueryEncoder.open(tiny) is None


def test_siglip2_equals_the_transformers_pipeline(shared):
    import transformers

    spec = describe(backbone("siglip2"))
    encoder, texts = TextEncoder(spec, CPU), ["a cat plays the piano", "ένα παιδί"]
    folder = pinned_weights(spec, also=TOKENIZER_FILES).parent
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        texts, padding="max_length", max_length=64, return_tensors="pt"
    )
    expected = torch.nn.functional.normalize(encoder.loaded[0](input_ids=tokens.input_ids).pooler_output)
    np.testing.assert_allclose(encoder(texts), expected.detach(), atol=1e-5)
    np.testing.assert_allclose(QueryEncoder.open(spec)(texts), expected.detach(), atol=1e-5)
