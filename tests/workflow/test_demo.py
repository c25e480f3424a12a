"""The demo's whole DAG, with its real backbone and with Java."""

import numpy as np
import pytest

from lstm_ls.features.store import StoreReader
from lstm_ls.scoring.trust import ONE_SEED
from lstm_ls.storage.tables import read_table
from projects import BIN, CHECKOUT, Project

pytestmark = pytest.mark.demo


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
    (table,), (store,) = demo.find("work/demo/usable/*/clips.parquet"), demo.find("cache/features/*")
    clips = read_table(table, "clips")
    reader = StoreReader([store], list(clips["key"]))
    shuffled = np.random.default_rng(0).permutation(np.stack(list(map(reader.rows, clips["key"]))))
    np.savez(demo / "shuffled.npz", ids=list(clips["clip"]), features=shuffled)
    control = {"extends": "demo", "features": [{"file": "shuffled.npz"}]}
    demo.configure(score={"meteor": False}, experiments={"shuffled": control})
    demo.run("results/demo/runs/shuffled/metrics.json")
    (demo / "config.yaml").unlink()
    real, control = (demo.read(f"results/demo/{run}metrics.json")["scores"] for run in ("", "runs/shuffled/"))
    assert real["cider"] > 3 * control["cider"]
    assert real["bleu4"] > control["bleu4"] + 30
