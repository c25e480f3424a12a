"""The demo's whole DAG, on fewer clips and with a tiny backbone. `make demo` runs it at its full size."""

import pytest

from lstm_ls.scoring.trust import ONE_SEED
from projects import Project

METRICS = "results/demo/metrics.json"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, tiny):
    project = Project(tmp_path_factory.mktemp("demo")).configure(
        score={"meteor": False},
        datasets={"demo": {"shards": 1}},
        experiments={"demo": {"features": [tiny], "train": {"epochs": 2}}},
    )
    project.customise("""
        if stage == "fetch":
            from lstm_ls.data import demo
            demo.SPLITS.update(train=8, validation=2, test=6)
    """)
    done = project.command("run", METRICS, "results/demo/report.html", "--config", "experiment=demo")
    (project / "said.txt").write_text(done.stdout)
    return project


def test_the_demo_renders_its_data_and_ends_with_captions_and_scores(demo):
    metrics = demo.read(METRICS)
    assert [metrics[key] for key in ("dataset", "experiment", "split", "clips")] == [
        "demo",
        "demo",
        "test",
        6,
    ]
    assert list(metrics["scores"]) == ["bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "cider"]
    assert ONE_SEED in metrics["score_warnings"]
    baselines = metrics["reference"]
    assert list(baselines["human"]["scores"]) == list(metrics["scores"])
    assert baselines["human"]["scores"]["cider"] > 3 * baselines["constant"]["scores"]["cider"] > 0
    summary = (demo / "said.txt").read_text()
    assert demo.read("results/demo/predictions.json")[0]["caption"] in summary
    assert "on 6 synthetic test clips" in summary
    assert f" {metrics['scores']['cider']:.1f}\n" in summary
    assert "  results/demo/report.html\n" in summary


def test_rendered_data_is_not_taken_for_changed_data(demo):
    assert demo.plan(METRICS, "--set", "experiment=demo") == {}
