"""Finding, downloading and refusing the model that `model.name` names, with a hub on loopback."""

import json
import shutil
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch

from chatmodels import write_chat_model
from defaults import experiment
from fileserver import unreachable
from lstm_ls import Captioner, UserError
from lstm_ls.captioning.backends.loading import pin_base_model
from lstm_ls.captioning.backends.transformers import memory
from lstm_ls.config.load import load_config
from lstm_ls.storage.documents import write_document
from lstm_ls.workflow.execution import locks
from lstm_ls.workflow.execution.estimates import estimate
from lstm_ls.workflow.jobs import fetch
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.preflight.downloads import pending_downloads
from standin_hub import COMMIT, hub_at, serve_hub

NAME = "someone/tiny"
UNNEEDED = ["model.fp32-00001-of-00002.safetensors", "model.safetensors.index.fp32.json", "pytorch_model.bin"]
UNNEEDED += ["modeling_tiny.py", "onnx/config.json"]


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    return write_chat_model(tmp_path_factory.mktemp("model"), "gemma3", max_shard_size="20KB")


@pytest.fixture
def hub(sharded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(sharded, tmp_path / "hub" / NAME)
    with serve_hub(tmp_path / "hub", tmp_path / "cache") as requests:
        yield SimpleNamespace(folder=folder, requests=requests)


def named(name=NAME, **changes):
    return experiment(extends="pretrained", model={"name": name, **changes}).usable_model


def shards_asked(hub):
    return [path for path in hub.requests if path.endswith(".safetensors") and "-of-" in path]


def scoring_plan(name):
    plan = Plan(load_config({"experiments": {"tuned": {"model": {"name": name}}}}))
    return plan, plan.result("publish", "msvd", experiment="tuned").one("score/generate")


def test_only_needed_files_are_fetched_after_their_size_is_said_and_then_it_works_offline(
    hub, tmp_path, caplog
):
    needed = {file.name for file in hub.folder.iterdir()}
    size = sum(file.stat().st_size for file in hub.folder.glob("*.safetensors"))
    (hub.folder / "onnx").mkdir()
    for name in UNNEEDED:
        (hub.folder / name).write_text("{}")
    assert pin_base_model(named(), "cpu") == {"revision": COMMIT, "bytes": str(size)}
    assert {file.name for file in tmp_path.glob(f"cache/*/snapshots/{COMMIT}/*")} == needed
    assert caplog.text.count(f"Downloading {NAME} (0.0 GB)") == 1

    hub.requests.clear()
    assert Captioner.load(NAME, effort="quick").backends[0].card.pinned == pin_base_model(
        named(revision=COMMIT)
    )
    plan, generate = scoring_plan(NAME)
    assert pending_downloads(plan, generate.all("base_model")) == ([], [])
    assert hub.requests == []


@pytest.mark.parametrize("name", ["audio_tokenizer_config.json", "processor_config.json"])
def test_a_processor_may_not_name_another_model(hub, name):
    file = hub.folder / name
    named_model = {
        "audio_tokenizer": {"audio_tokenizer_class": "DacModel", "audio_tokenizer_name_or_path": "other"}
    }
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | named_model))
    for model in (NAME, str(hub.folder)):
        with pytest.raises(UserError, match="names another model"):
            pin_base_model(named(model))


def test_an_interrupted_download_is_completed(hub, tmp_path):
    pinned = pin_base_model(named())
    (shard := min(tmp_path.glob("cache/*/snapshots/*/*.safetensors"))).unlink()
    assert pin_base_model(named()) == pinned and shard.is_file()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "llama"}, "is a llama model, which cannot write about pictures"),
        ({"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}, "needs remote code"),
        ({"model_type": "mine"}, "of the type mine, which transformers .* does not support"),
        ({"quantization_config": {"quant_method": "awq"}}, "unquantised version"),
        ({"attn_implementation": "someone/kernel"}, "could run code"),
        (
            {"text_config": {"hidden_size": 2**16, "intermediate_size": 2**20}},
            r"does not fit in memory: its 5\d\d\d\.\d billion parameters take .* GB in float32",
        ),
    ],
)
def test_an_unusable_model_is_refused_before_its_weights_are_fetched_and_as_a_folder(hub, config, message):
    file = hub.folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | config))
    for name in (NAME, hub.folder):
        with pytest.raises(UserError, match=message):
            Captioner.load(name, device="cpu")
    assert shards_asked(hub) == []


@pytest.mark.parametrize(
    ("removed", "message"),
    [
        ("chat_template.jinja", "has no chat template"),
        ("model.safetensors.index.json", "has no model.safetensors. Other formats can run code"),
        ("config.json", "not in the transformers library's format"),
    ],
)
def test_a_model_that_lacks_a_file_is_refused_before_its_weights_are_fetched(hub, removed, message):
    (hub.folder / removed).unlink()
    with pytest.raises(UserError, match=message):
        pin_base_model(named())
    assert shards_asked(hub) == []


def test_a_wrong_name_or_revision_a_gate_and_no_connection_each_have_their_message(hub, tmp_path):
    for model, message in [
        (named("someone/else"), "neither a folder here nor a model on the Hugging Face hub"),
        (named("/no/such/folder"), "neither a folder here"),
        (named(revision="v2"), "has no revision v2"),
    ]:
        with pytest.raises(UserError, match=message):
            pin_base_model(model)
    (hub.folder / "GATED").touch()
    with pytest.raises(UserError, match=r"is gated\. Accept its terms .* HF_TOKEN"):
        pin_base_model(named())
    with (
        unreachable() as url,
        hub_at(url, tmp_path / "cache"),
        patch("time.sleep"),  # between the client's retries
        pytest.raises(UserError, match=r"could not be downloaded.*\nThe first use needs a connection"),
    ):
        pin_base_model(named())


def test_a_clusters_submitting_machine_is_not_judged_by_its_memory(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CONTAINER_LIMIT", tmp_path / "limit")
    (tmp_path / "limit").write_text("1000\n")
    job = SimpleNamespace(config=load_config({"device": "cpu"}))
    with pytest.raises(UserError, match="does not fit in memory"):
        fetch.base_model(job, named(), tmp_path / "spec.json")
    locks.note_cluster()
    fetch.base_model(job, named(), tmp_path / "spec.json")
    assert json.loads((tmp_path / "spec.json").read_text())["revision"] == COMMIT
    with pytest.raises(UserError, match="does not fit in memory"):  # as the job that runs it finds
        Captioner.load(NAME, effort="quick", device="cpu")


def test_the_preflight_counts_every_shard_or_says_why_it_cannot(hub):
    index = json.loads((hub.folder / "model.safetensors.index.json").read_text())
    plan, generate = scoring_plan(NAME)
    problems, (space,) = pending_downloads(plan, generate.all("base_model") * 2)
    assert (problems, space[1], shards_asked(hub)) == ([], index["metadata"]["total_size"], [])
    plan, generate = scoring_plan("someone/else")
    (problem,), _ = pending_downloads(plan, generate.all("base_model"))
    assert "someone/else: 401" in problem.text and "model.name must be" in problem.text


def test_a_clusters_estimates_grow_with_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr("lstm_ls.workflow.execution.estimates._count_rows", lambda _: 100)
    generate = scoring_plan(NAME)[1]
    for step in (generate, generate.one("train"), generate.one("train/lists")):
        needs = []
        for gigabytes in (1, 16):
            write_document(
                spec := tmp_path / f"{gigabytes}.json", "base_model", {"bytes": str(gigabytes * 10**9)}
            )
            needs.append(estimate(step, {"backbones": [spec], "clips": spec}, 8, has_gpu=False))
        assert step.all("base_model")
        assert needs[1].mem_mb > 32_000 > needs[0].mem_mb and needs[1].seconds > 2 * needs[0].seconds


@pytest.mark.parametrize(
    ("saved", "device", "has_bfloat16", "is_tuned", "expected"),
    [
        ("bfloat16", "cpu", False, False, "float32"),
        ("bfloat16", "cpu", True, False, "bfloat16"),
        ("float16", "cpu", True, False, "float32"),
        ("float32", "cuda", True, False, "float32"),
        ("bfloat16", "cuda", True, False, "bfloat16"),
        ("bfloat16", "cuda", False, False, "float32"),
        ("float16", "cuda", True, False, "float16"),
        ("float16", "cuda", True, True, "bfloat16"),
    ],
)
def test_the_dtype_follows_the_device_and_the_checkpoint(
    monkeypatch, saved, device, has_bfloat16, is_tuned, expected
):
    monkeypatch.setattr(memory, "has_bfloat16", lambda: has_bfloat16)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda: has_bfloat16)
    config = SimpleNamespace(dtype=getattr(torch, saved))
    assert memory.choose_dtype(config, torch.device(device), is_tuned=is_tuned) == getattr(torch, expected)
