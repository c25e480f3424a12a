"""A user's own decoder and backbone: the example in docs/training.md, and who may import it."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from lstm_ls import Captioner, UserError
from lstm_ls.captioning.backends.lstm.decoders import build_decoder
from lstm_ls.captioning.backends.lstm.vocabulary import SIGNS
from lstm_ls.captioning.card import Card, read_card
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.cli import main
from lstm_ls.config.load import load_config
from lstm_ls.config.outside import import_named, source_digest
from lstm_ls.features.clips import Clip
from lstm_ls.features.extraction import Extractor
from lstm_ls.features.pinning import describe, pinned_weights
from lstm_ls.lists.table import NO_LIST
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.run import TrainingRun
from lstm_ls.workflow.planning.plan import Plan
from videofiles import plain_frames, write_video

CPU, BOTH = torch.device("cpu"), ["mine:Normed", "mine:patches"]
COLOURS = {"red": (220, 20, 20), "blue": (20, 20, 220)}


def train(example, folder, allow_import=BOTH, **changes):
    mine = load_config(example).experiments["mine"]
    spec = describe(mine.features[0])
    extractor = Extractor(spec, pinned_weights(spec), CPU, BOTH)
    rows = [extractor(np.full((2, 1, 32, 32, 3), colour, np.uint8)) for colour in COLOURS.values()]
    clips = [Clip({spec.identity: some}) for some in rows]
    TrainingRun(
        Card.new(mine.model.model_copy(update={"hidden_size": 16, "dropout": 0}), [spec], mine.pool),
        mine.train.without_lists().model_copy(update={"learning_rate": 0.05, "epochs": 8, **changes}),
        seed=0,
        data=TrainingSet(clips, np.arange(2), list(COLOURS), [NO_LIST] * 2),
        validation=None,
        vocabulary={"words": [*SIGNS, *COLOURS], "casing": {}, "capitalise": True},
        device=CPU,
        allow_import=allow_import,
    ).train(Path("trained"), Path("training.json"))
    ModelPackage([Member.read(Path("trained"))], mine.generate).write(folder)
    return folder


@pytest.fixture
def weights(example):
    torch.manual_seed(0)
    save_file(torch.nn.Sequential(torch.nn.Conv2d(3, 16, 8)).state_dict(), "patches.safetensors")


@pytest.fixture
def model(example, weights):
    folder = train(example, Path("model"))
    del sys.modules["mine"]
    return folder


def edit(old="import nn", new="import nn  # edited"):
    Path("mine.py").write_text(Path("mine.py").read_text().replace(old, new))
    sys.modules.pop("mine", None)


def steps(settings):
    return {
        (step.stage, step.key)
        for step in Plan(load_config(settings)).result("publish", "msvd", experiment="mine").before
    }


def test_the_example_learns_and_captions(model, capsys):
    for name, colour in COLOURS.items():
        write_video(Path(f"{name}.mp4"), plain_frames(colour, 4))
    flags = [word for path in BOTH for word in ("--allow-import", path)]
    assert main(["caption", "--model", "model", *flags, "red.mp4", "blue.mp4"]) == 0
    assert capsys.readouterr().out == "red.mp4\tRed\nblue.mp4\tBlue\n"


def test_no_other_file_of_the_project_can_be_imported_afterwards(model):
    Path("optional_library.py").touch()
    Captioner.load(model, allow_import=BOTH)
    assert find_spec("optional_library") is None


def test_a_model_folder_imports_only_what_was_named(example, model, capsys):
    for allowed in ([], ["mine"], BOTH[:1], BOTH[1:], "mine:Normed mine:patches"):
        with pytest.raises(UserError, match=r"only if you name it: mine:.*\n.*--allow-import mine:"):
            Captioner.load(model, allow_import=allowed)
    # A config file may have come with the model.
    Path("config.yaml").write_text(json.dumps(example | {"allow_import": BOTH}))
    assert main(["caption", "--model", "model", "a.mp4"]) == 1
    assert "--allow-import mine:Normed --allow-import mine:patches" in capsys.readouterr().err
    (spec,) = read_card(model).features
    with pytest.raises(UserError, match="only if you name it"):
        Extractor(spec, pinned_weights(spec), CPU)
    assert "mine" not in sys.modules


def test_in_the_workflow_the_config_names_it(example, model):
    archive = {"datasets": {"archive": {"videos": "videos", "model": "model"}}}
    with pytest.raises(UserError, match=r"allow_import: \['mine:Normed', 'mine:patches'\]"):
        Plan(load_config(archive)).result("publish_captions", "archive")

    def keys(named):
        return {
            step.stage: step.key
            for step in Plan(load_config(archive | named)).result("publish_captions", "archive").before
        }

    before = keys(example)
    assert keys({"allow_import": BOTH}) == before
    edit()
    assert {stage for stage, _ in keys(example).items() - before.items()} == {
        "weights",
        "decode",
        "extract",
        "caption",
    }
    assert "mine" not in sys.modules


def test_fine_tuning_follows_an_edit_and_needs_the_parents_code_named(example, model):
    edit()
    with pytest.warns(UserWarning, match="The source of mine:patches has changed"):
        Captioner.load(model, allow_import=BOTH)
    train(example, Path("tuned"), init_from=model, epochs=1)
    with pytest.raises(UserError, match="The model in model needs code from outside"):
        train(example, Path("refused"), BOTH[:1], init_from=model)


def test_an_edit_moves_the_steps_that_run_the_code(example):
    decoder_only = {"experiments": {"mine": {"model": {"decoder": "mine:Normed"}}}}
    before = steps(example), steps(decoder_only)
    Path("mine.py").touch()
    assert steps(example) == before[0]
    edit()
    assert {stage for stage, _ in steps(example) - before[0]} >= {"weights", "extract", "train"}
    assert {stage for stage, _ in steps(decoder_only) - before[1]} == {"train", "generate", "score"}


def test_an_edited_backbone_has_another_feature_store(example, weights):
    (backbone,) = load_config(example).experiments["mine"].features
    before = describe(backbone)
    edit()
    assert describe(backbone).identity != before.identity
    with pytest.raises(UserError, match="edited during the run"):
        Extractor(before, pinned_weights(before), CPU, BOTH)


def test_a_package_is_keyed_by_all_its_files_and_without_importing(example):
    Path("kit/deep").mkdir(parents=True)
    Path("kit/__init__.py").write_text("raise RuntimeError")
    shutil.move("mine.py", "kit/deep/mine.py")
    code = (
        "import sys; from lstm_ls.config.outside import source_digest;"
        "print(source_digest('kit.deep.mine:Normed')); assert not {'kit', 'torch'} & set(sys.modules)"
    )
    found = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True)
    assert found.stdout.strip() == source_digest("kit.deep.mine:Normed")
    Path("kit/layers.py").write_text("SIZE = 3")
    assert found.stdout.strip() != source_digest("kit.deep.mine:Normed")


def test_a_file_in_the_project_never_stands_in_for_a_library(example, monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    Path("colorsys.py").write_text("raise RuntimeError")
    edit("from torch", "import colorsys\nfrom torch")
    assert import_named("mine:Normed", BOTH)


@pytest.mark.parametrize(
    ("decoder", "message"),
    [
        ("mine.Normed", "model.decoder: should be one of lstm, .* or an import path"),
        ("../mine:Normed", "or an import path"),
        ("absent:Normed", r"no module 'absent'. Put absent\.py in"),
        ("mine:Absent", "cannot be imported: AttributeError"),
        ("mine:patches", r"must be a subclass of lstm_ls\.LstmDecoder"),
        ("broken:Mine", r"broken\.py, line 2\): ZeroDivisionError"),
    ],
)
def test_mistakes_in_a_decoder_are_named(example, decoder, message):
    Path("broken.py").write_text("\n1 / 0")
    with pytest.raises(UserError, match=message):
        config = load_config({"experiments": {"mine": {"model": {"decoder": decoder}}}})
        build_decoder(config.experiments["mine"].model, 4, 0, 5, config.allow_import)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"crop": (32, 32), ', "", r"wrong preprocessing \(crop: Field required"),
        ("return network, ", "return ", "returns a torch module and a dict"),
    ],
)
def test_mistakes_in_a_backbone_are_named(example, weights, old, new, message):
    edit(old, new)
    with pytest.raises(UserError, match=message):
        describe(load_config(example).experiments["mine"].features[0])
