import shutil

import numpy as np
import pytest
import torch
import transformers

from defaults import backbone
from lstm_ls.features.extraction import describe, described_weights
from lstm_ls.features.text_tower import TOKENIZER_FILES, TextTower
from lstm_ls.runtime.errors import UserError
from weightfiles import write_tiny_siglip

CPU = torch.device("cpu")
TEXTS = ["a red wall", "a blue wall", "a red wall", "red " * 99, "猫"]


@pytest.fixture
def tiny(tmp_path):
    return describe(backbone("siglip2", weights=write_tiny_siglip(tmp_path / "weights")["weights"]))


def test_cached_texts_need_no_weights(tiny, tmp_path):
    first = TextTower(tiny, CPU, cache_dir=tmp_path)(TEXTS)
    np.testing.assert_allclose(first, TextTower(tiny, CPU)(TEXTS[::-1])[::-1], atol=1e-6)
    assert not np.allclose(first[0], first[1])
    shutil.rmtree(tiny.weights)
    assert TextTower(tiny, CPU, cache_dir=tmp_path)(TEXTS[::-1]).tolist() == first[::-1].tolist()
    with pytest.raises(UserError, match="must be a folder"):
        TextTower(tiny, CPU, cache_dir=tmp_path)(["a new text"])


def test_a_damaged_cache_is_mended(tiny, tmp_path):
    first = TextTower(tiny, CPU, cache_dir=tmp_path)(TEXTS)
    (chunk,) = tmp_path.glob("texts/*/*.zarr/rows/c/0/0")
    chunk.unlink()
    assert TextTower(tiny, CPU, cache_dir=tmp_path)(TEXTS).tolist() == first.tolist()


@pytest.mark.parametrize("name", TOKENIZER_FILES)
def test_a_damaged_or_missing_tokenizer_is_named(tiny, name):
    (tiny.weights / name).write_text("{")
    with pytest.raises(UserError, match="cannot be read"):
        TextTower(tiny, CPU)(TEXTS)
    (tiny.weights / name).unlink()
    with pytest.raises(UserError, match=f"there is no file .*{name}"):
        TextTower(tiny, CPU)(TEXTS)


def test_siglip2_equals_the_transformers_pipeline(shared):
    description = describe(backbone("siglip2"))
    tower, texts = TextTower(description, CPU), ["a cat plays the piano", "ένα παιδί"]
    folder = described_weights(description, also=TOKENIZER_FILES).parent
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        texts, padding="max_length", max_length=64, return_tensors="pt"
    )
    expected = torch.nn.functional.normalize(tower.loaded[0](input_ids=tokens.input_ids).pooler_output)
    np.testing.assert_allclose(tower(texts), expected.detach(), atol=1e-5)
