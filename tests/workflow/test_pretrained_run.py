"""The experiment `pretrained`, with a tiny random model, on clips of which none is for training."""

import csv

from lstm_ls import Captioner
from projects import COLOURS, Project, write_colour
from weightfiles import write_tiny_vlm

RUN = "results/mine/runs/pretrained"


def test_a_first_use_with_no_connection_says_what_to_do(tmp_path):
    project = Project(tmp_path).cold()
    project.environment |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    write_colour(project / "red.mp4", "red")
    said = project.command("caption", "red.mp4", fails=True).stderr
    assert "could not be downloaded" in said and "The first use needs a connection" in said
    assert "config file" not in said


def test_it_is_scored_reported_and_used_as_any_other(tmp_path):
    for colour in COLOURS:
        write_colour(tmp_path / f"clips/{colour}.mp4", colour)
    (tmp_path / "clips/captions.csv").write_text(
        "clip,caption,split\n" + "".join(f"{colour},A {colour} wall,test\n" for colour in COLOURS)
    )
    ours = {"features": [write_tiny_vlm(tmp_path / "vlm", "llava")], "generate": {"max_words": 5}}
    project = Project(tmp_path).configure(
        experiment="pretrained",
        score={"meteor": False},
        datasets={"mine": {"videos": "clips", "shards": 1}},
        experiments={"pretrained": ours, "asked": {"extends": "pretrained", "model": {"prompt": "Why?"}}},
        studies={"prompts": {"rows": {"short": {}, "asked": {"extends": "asked"}}}},
    )
    jobs = project.jobs(f"{RUN}/metrics.json", "results/mine/report.html")
    assert not jobs.keys() & {"vocabulary", "train"}
    metrics = project.read(f"{RUN}/metrics.json")
    assert (metrics["clips"], metrics["training_clips"], len(metrics["seeds"])) == (4, 0, 1)
    assert "Gallery" in (project / "results/mine/report.html").read_text()

    captions = {one["image_id"]: one["caption"] for one in project.read(f"{RUN}/predictions.json")}
    captioner = Captioner.load(project / RUN / "model")
    assert {clip: captioner.caption(project / f"clips/{clip}.mp4") for clip in captions} == captions
    assert (
        Captioner.load(project / RUN / "model", prompt="Why?").caption(project / "clips/red.mp4")
        != captions["red"]
    )

    # Another prompt never runs the vision tower again.
    assert project.jobs("results/mine/studies/prompts/table.md").keys() == {
        "adopt",
        "generate",
        "score",
        "tabulate",
    }
    project.configure(datasets={"archive": {"videos": "clips", "shards": 1, "model": f"{RUN}/model"}})
    project.run("results/archive/captions.csv")
    with (project / "results/archive/captions.csv").open(encoding="utf-8-sig") as file:
        assert [row["caption"].lstrip("'") for row in csv.DictReader(file)] == list(captions.values())
