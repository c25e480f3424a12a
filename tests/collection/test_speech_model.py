"""Getting Whisper's weights, from a hub on loopback."""

import errno
import os

import pytest
from transformers import (
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
    WhisperProcessor,
    WhisperTokenizer,
)

from lstm_ls.collection.speech import prepare
from lstm_ls.config.project import Speech
from lstm_ls.runtime.errors import UserError
from standin_hub import serve_hub

NAME = "someone/whisper"
SETTINGS = Speech(model=NAME, language=None)


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """A tiny Whisper as transformers saves it now, with a second copy of its weights, as large-v3 has."""
    folder = (root := tmp_path_factory.mktemp("hub")) / NAME
    words = ["a", "b", "<|endoftext|>", "<|startoftranscript|>", "<|nospeech|>", "<|notimestamps|>"]
    sizes = {f"{part}_{size}": 1 for part in ("encoder", "decoder") for size in ("layers", "attention_heads")}
    sizes |= {"d_model": 16, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "vocab_size": len(words)}
    tokens = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 2)
    config = WhisperConfig(**sizes, **tokens, decoder_start_token_id=3, begin_suppress_tokens=[2])
    WhisperForConditionalGeneration(config).save_pretrained(folder)
    tokenizer = WhisperTokenizer(vocab={word: number for number, word in enumerate(words)}, merges=[])
    WhisperProcessor(WhisperFeatureExtractor(), tokenizer).save_pretrained(folder)
    (folder / "model.fp32-00001-of-00002.safetensors").write_text("unneeded")
    return root


def test_whisper_is_fetched_without_spare_weights_and_then_works_offline(hub, tmp_path):
    assert not (hub / NAME / "preprocessor_config.json").exists()
    with serve_hub(hub, tmp_path / "cache") as requests:
        converted = prepare(SETTINGS, tmp_path / "converted")
        assert (converted / "preprocessor_config.json").is_file() and "fp32" not in str(requests)
        requests.clear()
        assert prepare(SETTINGS, tmp_path / "converted") == converted and not requests
    assert prepare(Speech(model=str(hub / NAME), language=None), tmp_path / "own").name == converted.name


def test_a_hub_cache_without_locks_gets_a_remedy(hub, tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("fcntl.flock", flock)
    with serve_hub(hub, tmp_path / "cache"), pytest.raises(UserError, match="HF_HOME set to a local disk"):
        prepare(SETTINGS, tmp_path / "converted")
