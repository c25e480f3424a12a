"""A reviewer's candidates for scenes that a language model captioned in one pass."""

import shutil

import pytest

from chatmodels import write_chat_model
from films import tiny_pretrained, write_film
from lstm_ls import Captioner
from lstm_ls.captioning.choices import STYLES
from lstm_ls.captioning.default_model import untrained_model
from lstm_ls.collection.candidates import ReviewCandidates, candidates_model, model_facts
from lstm_ls.collection.table import Scene
from lstm_ls.config.load import load_config


@pytest.mark.parametrize("kind", ["quick", "detailed", "named"])
def test_they_are_sampled_on_demand_with_no_judge_and_no_model_folder_and_are_kept(kind, tmp_path):
    settings = tiny_pretrained(tmp_path)
    shutil.rmtree(tmp_path / "siglip")
    if kind == "detailed":
        settings = {name: settings[name] for name in ("features", "generate")}
        settings["model"] = {"prompt": STYLES["detailed"]}
    else:
        settings["generate"]["effort"] = "quick"
    if kind == "named":
        del settings["features"]
        settings["model"] = {"name": write_chat_model(tmp_path / "named", "llava")}
    config = load_config({"cache_dir": str(tmp_path / "cache"), "experiments": {"pretrained": settings}})
    package = untrained_model(config.experiments["pretrained"])
    film = write_film(tmp_path / "a.mp4", [("red", 10), ("green", 10), ("blue", 10)])
    scene = Scene("a.mp4", 0, 3, "a" * 32, caption=Captioner.from_config(package, config).caption(film))

    def opened():
        found = candidates_model(model_facts(package, None), tmp_path, config.datasets["msvd"], config)
        return ReviewCandidates(found, tmp_path, config)

    assert opened().stored([scene]) == {}
    (found,) = opened().of([scene]).values()
    assert isinstance(found, list) and len(set(found)) == len(found) > 1 and scene.caption not in found
    assert opened().stored([scene]) == {scene.key: found}
