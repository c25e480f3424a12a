"""The experiment `pretrained`, with a tiny random model, on clips of which none is for training."""

import csv

from lstm_ls import Captioner
from lstm_ls.config.load import load_config
from lstm_ls.workflow.planning.plan import Plan
from projects import COLOURS, Project, write_colour
from weightfiles import write_tiny_vlm

RUN = "results/mine/runs/pretrained"


def test_another_prompt_trains_nothing_and_never_runs_the_vision_encoder_again():
    plan = Plan(
        load_config({"experiments": {"asked": {"extends": "pretrained", "model": {"prompt": "Why?"}}}})
    )
    short, asked = (
        {(step.stage, step.key) for step in plan.result("publish", "msvd", experiment=name).before}
        for name in ("pretrained", "asked")
    )
    assert {stage for stage, _ in asked - short} == {"generate", "score"}
    assert not {stage for stage, _ in short} & {"vocabulary", "train"}


def test_it_is_scored_and_published_and_its_folder_captions_a_collection(tmp_path):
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
        experiments={"pretrained": ours},
    )
    project.run(f"{RUN}/metrics.json", "results/mine/report.html")
    metrics = project.read(f"{RUN}/metrics.json")
    assert (metrics["clips"], metrics["training_clips"], len(metrics["seeds"])) == (4, 0, 1)
    assert "Gallery" in (project / "results/mine/report.html").read_text()

    captions = {one["image_id"]: one["caption"] for one in project.read(f"{RUN}/predictions.json")}
    videos = [project / f"clips/{clip}.mp4" for clip in captions]
    found = Captioner.load(project / RUN / "model").describe(videos)
    assert [result.caption for result in found] == list(captions.values())
    asked = Captioner.load(project / RUN / "model", prompt="Why?")
    assert asked.caption(project / "clips/red.mp4") != captions["red"]

    project.configure(datasets={"archive": {"videos": "clips", "shards": 1, "model": f"{RUN}/model"}})
    project.run("results/archive/captions.csv")
    with (project / "results/archive/captions.csv").open(encoding="utf-8-sig") as file:
        assert [row["caption"].lstrip("'") for row in csv.DictReader(file)] == list(captions.values())
