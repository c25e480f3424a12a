"""Whole runs on a GPU: FAISS's search if faiss-gpu is there, the ranker, the tuned model and `caption`."""

import pytest

from gputests import DEVICE, REASON
from lstm_ls.storage.tables import read_table
from projects import QUICK
from weightfiles import write_tiny_siglip, write_tiny_vlm

pytestmark = pytest.mark.skipif(not DEVICE, reason=REASON)
METRICS = "results/custom/metrics.json"


def test_a_run_learns_and_finds_the_same_lists(project, trained):
    project.forget().configure(device=DEVICE).run(METRICS)
    assert project.read(METRICS)["scores"]["bleu4"] > 80
    ours, theirs = (
        read_table(*one.find("work/custom/lists/*/*.parquet"), "lists") for one in (project, trained)
    )
    assert ours.equals(theirs)
    said = project.command("caption", "--model", "results/custom/model", "--device", DEVICE, "clips/red0.mp4")
    assert "red wall" in said.stdout


def test_the_tuned_model_with_its_partner_and_its_ranker(project):
    best = {"features": [write_tiny_siglip(project / "siglip")], **QUICK}
    tuned = {"features": [write_tiny_vlm(project / "vlm", "llava")], "train": {"min_batches": 2}}
    tuned |= {"generate": {"beam_size": 2, "max_words": 8}, "lists": {"k": 2}}
    tuned |= {"partners": ["best"], "judge": best["features"][0], "rank": {"retrieved": 1}}
    project.configure(device=DEVICE, experiment="tuned", experiments={"best": best, "tuned": tuned})
    assert {"embed", "lists", "rank", "generate"} <= project.jobs(METRICS).keys()
    assert project.read(METRICS)["clips"] == 4
