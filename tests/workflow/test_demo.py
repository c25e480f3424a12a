"""The demo's whole DAG, with its real backbones and with Java."""

import numpy as np
import pytest

from lstm_ls.data.demo import scenes
from lstm_ls.features.store import StoreReader
from lstm_ls.scoring.trust import ONE_SEED
from lstm_ls.storage.tables import read_table
from projects import BIN, CHECKOUT, Project

pytestmark = pytest.mark.demo

OPPOSITES = {"left": "right", "right": "left", "up": "down", "down": "up"}


def directions(caption):
    return [word for word in caption.split() if word in OPPOSITES]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("demo"))
    targets = "results/demo/metrics.json", "results/demo/report.html"
    done = project.command("run", *targets, "--cores", "8", "--config", "experiment=demo")
    (project / "said.txt").write_text(done.stdout)
    return project


def test_the_demo_ends_with_captions_and_every_score(demo):
    metrics = demo.read("results/demo/metrics.json")
    assert [metrics[key] for key in ("dataset", "experiment", "split", "clips")] == [
        "demo",
        "demo",
        "test",
        60,
    ]
    assert list(metrics["scores"]) == ["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider"]
    assert metrics["scores"]["bleu4"] > 80
    assert metrics["score_warnings"] == [ONE_SEED]
    lines = metrics["reference"]
    assert list(lines["human"]["scores"]) == list(metrics["scores"])
    assert lines["human"]["scores"]["cider"] > 3 * lines["constant"]["scores"]["cider"] > 0
    summary = (demo / "said.txt").read_text()
    assert demo.read("results/demo/predictions.json")[0]["caption"] in summary
    assert "on 60 synthetic test clips" in summary
    assert f" {metrics['scores']['cider']:.1f}\n" in summary
    assert "  results/demo/report.html\n" in summary


def test_rendered_data_is_not_taken_for_changed_data(demo):
    assert demo.plan("results/demo/metrics.json", "--set", "experiment=demo") == {}


def test_plain_snakemake_runs_the_same_workflow(demo):
    words = ("--snakefile", CHECKOUT / "Snakefile", "--forcerun", "publish", "--config", "experiment=demo")
    done = demo.call(BIN / "snakemake", "--cores", "8", "results/demo/metrics.json", *words)
    assert demo.finished() == {"publish": 1}
    assert "on 60 synthetic test clips" in done.stdout


def test_the_model_clearly_beats_itself_on_shuffled_features(demo):
    (table,), stores = demo.find("work/demo/usable/*/clips.parquet"), demo.find("cache/features/*")
    assert [store.name.split("-")[0] for store in stores] == ["motion", "resnet18"]
    clips = read_table(table, "clips")
    keys = np.random.default_rng(0).permutation(list(clips["key"])).tolist()
    for store in stores:
        shuffled = np.stack(list(map(StoreReader([store], keys).rows, keys)))
        np.savez(demo / f"{store.name}.npz", ids=list(clips["clip"]), features=shuffled)
    control = {"extends": "demo", "features": [{"file": f"{store.name}.npz"} for store in stores]}
    demo.configure(score={"meteor": False}, experiments={"shuffled": control})
    demo.run("results/demo/runs/shuffled/metrics.json")
    (demo / "config.yaml").unlink()
    real, control = (demo.read(f"results/demo/{run}metrics.json")["scores"] for run in ("", "runs/shuffled/"))
    assert real["cider"] > 3 * control["cider"]
    assert real["bleu4"] > control["bleu4"] + 30


def test_captions_name_the_direction_and_the_opposite_one_backwards(demo):
    demo.run(
        "results/demo/runs/demo/metrics.json", "--set", "score.reversed=true", "--set", "score.meteor=false"
    )
    assert "train" not in demo.finished()
    shown = {scene.name: directions(scene.motion.wordings[0][0])[0] for scene in scenes()}
    forwards = {one["image_id"]: one["caption"] for one in demo.read("results/demo/predictions.json")}
    backwards = demo.read("results/demo/runs/demo/metrics.json")["reversed"]
    assert backwards["clips"] == len(forwards) == 60
    assert backwards["changed"] >= 54
    assert sum(directions(text) == [shown[clip]] for clip, text in forwards.items()) >= 54
    assert (
        sum(directions(text) == [OPPOSITES[shown[clip]]] for clip, text in backwards["captions"].items())
        >= 54
    )
