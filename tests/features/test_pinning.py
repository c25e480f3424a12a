"""What describing a backbone costs: no trial load for a pinned model, and one reading of each weight file."""

import json
import os
import subprocess
import sys
import time

import pytest
from PIL import Image

from defaults import backbone
from lstm_ls.features import weights
from lstm_ls.features.backbones.pretrained import load_processor
from lstm_ls.features.pinning import describe
from lstm_ls.features.preprocessing import ARCHITECTURES, read_preprocessing
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage import remembered
from lstm_ls.storage.digests import file_digest
from weightfiles import write_tiny_vlm

DESCRIBE = """
import sys
from lstm_ls.config.load import load_config
from lstm_ls.features.pinning import describe
from lstm_ls.features.spec import store_name

(model,) = load_config({}).experiments["pretrained"].features
print(store_name(describe(model)), "torch" in sys.modules)
"""


def test_the_default_model_is_described_without_torch_and_keeps_its_released_store():
    said = subprocess.run([sys.executable, "-c", DESCRIBE], capture_output=True, text=True, check=True).stdout
    assert said.split() == ["smolvlm-22aa467b89c1", "False"]


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_the_files_give_the_size_that_the_processor_makes(tmp_path, kind):
    write_tiny_vlm(tmp_path, kind)
    images = load_processor(kind, tmp_path).image_processor
    pixels = images([[Image.new("RGB", (90, 50))]], return_tensors="pt", **ARCHITECTURES[kind])[
        "pixel_values"
    ]
    assert read_preprocessing(kind, tmp_path, "vlm").crop == pixels.shape[-2:]


def test_settings_in_an_old_form_get_advice_that_works(tmp_path):
    write_tiny_vlm(tmp_path, "llava")
    before = read_preprocessing("old", tmp_path, "vlm")
    settings = json.loads((file := tmp_path / "processor_config.json").read_bytes())
    settings["image_processor"] |= {"size": before.crop[0], "crop_size": before.crop[0]}
    file.write_text(json.dumps(settings))
    with pytest.raises(UserError, match="save_pretrained"):
        read_preprocessing("old", tmp_path, "vlm")
    load_processor("old", tmp_path).save_pretrained(tmp_path)
    assert read_preprocessing("old", tmp_path, "vlm").crop == before.crop


def test_a_local_folder_is_still_loaded_on_trial(tmp_path):
    write_tiny_vlm(tmp_path, "llava")
    config = json.loads((tmp_path / "config.json").read_bytes())
    config["vision_config"]["num_hidden_layers"] += 1
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match="does not hold the weights"):
        describe(backbone("smolvlm", weights=tmp_path))


def test_a_machine_reads_a_weight_file_once_for_each_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    read = []
    monkeypatch.setattr(remembered, "file_digest", lambda file: read.append(file) or file_digest(file))

    def in_a_new_process():
        time.sleep(2 * remembered.CLOCK_TICK)
        weights._digest_of.cache_clear()
        return weights.weights_digest(file)

    (file := tmp_path / "model.safetensors").write_bytes(b"first")
    assert in_a_new_process() == in_a_new_process() == file_digest(file) and len(read) == 1
    times = file.stat()
    file.write_bytes(b"other")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert in_a_new_process() == file_digest(file) and len(read) == 2
