"""A reviewer's candidates, where the table of scenes does not hold them as a careful model gave them."""

import json
import shutil

import pytest

from chatmodels import write_chat_model
from films import tiny_pretrained, write_film
from lstm_ls import Captioner
from lstm_ls.captioning.choices import STYLES
from lstm_ls.captioning.default_model import untrained_model
from lstm_ls.collection.candidates import ReviewCandidates, candidates_model, model_facts
from lstm_ls.collection.publishing import publish_scenes
from lstm_ls.collection.table import Scene, published_scenes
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


def test_a_clip_with_the_data_sets_caption_is_offered_the_models_best(tmp_path):
    others = json.dumps(["A dog runs off.", "Two birds fly."])
    scene = Scene("a.mp4", 0, 3, "a" * 32, "a" * 32, "A rabbit hops.", alternatives=others)
    given, table = {scene[:3]: ["a dog runs"]}, tmp_path / "scenes.db"
    publish_scenes(tmp_path / "captions.csv", table, [scene], given, [], {"has_speech": False})
    (found,) = published_scenes(table)
    assert (found.caption, json.loads(found.alternatives)) == (
        "a dog runs",
        ["A rabbit hops.", "Two birds fly."],
    )
