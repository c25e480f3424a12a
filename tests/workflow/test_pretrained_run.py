"""The experiment `pretrained`, with a tiny random model, on clips of which none is for training."""

from films import scenes_of, tiny_pretrained, write_film
from lstm_ls import Captioner
from lstm_ls.config.load import load_config
from lstm_ls.workflow.planning.plan import Plan
from projects import COLOURS, Project

RUN = "results/mine/runs/pretrained"


def test_another_prompt_trains_nothing_and_shares_the_vision_tokens_of_a_quick_run():
    experiments = {
        "quick": {"extends": "pretrained", "generate": {"effort": "quick"}},
        "asked": {"extends": "pretrained", "model": {"prompt": "Why?"}},
    }
    plan = Plan(load_config({"experiments": experiments}))
    short, asked, careful = (
        {(step.stage, step.key) for step in plan.result("publish", "msvd", experiment=name).before}
        for name in (*experiments, "pretrained")
    )
    assert {stage for stage, _ in asked - short} == {"generate", "score"}
    assert not {stage for stage, _ in short | careful} & {"vocabulary", "train", "rank"}


def test_it_is_scored_and_published_and_its_folder_captions_a_collection_at_either_effort(tmp_path):
    for colour in COLOURS:
        write_film(tmp_path / f"clips/{colour}.mp4", [(90, 3), (colour, 6), (160, 3)])
    (tmp_path / "clips/captions.csv").write_text(
        "clip,caption,split\n" + "".join(f"{colour},A {colour} wall,test\n" for colour in COLOURS)
    )
    project = Project(tmp_path).configure(
        experiment="pretrained",
        score={"meteor": False},
        datasets={"mine": {"videos": "clips", "shards": 1}},
        experiments={"pretrained": tiny_pretrained(tmp_path)},
    )
    project.run(f"{RUN}/metrics.json", "results/mine/report.html")
    metrics = project.read(f"{RUN}/metrics.json")
    assert (metrics["clips"], metrics["training_clips"], len(metrics["seeds"])) == (4, 0, 1)
    assert "Gallery" in (project / "results/mine/report.html").read_text()
    origin = project.read(f"results/mine/history/{metrics['run']}/origin.json")
    assert sum(name.startswith("weights of") for name in origin["data"]) == 2  # the model's and the judge's

    captions = {one["image_id"]: one["caption"] for one in project.read(f"{RUN}/predictions.json")}
    videos = [project / f"clips/{clip}.mp4" for clip in captions]
    found = Captioner.load(project / RUN / "model").describe(videos)
    assert [result.caption for result in found] == list(captions.values())
    asked = Captioner.load(project / RUN / "model", prompt="Why?")
    assert asked.caption(project / "clips/red.mp4") != captions["red"]

    quick = [one.caption for one in Captioner.load(project / RUN / "model", effort="quick").describe(videos)]
    assert quick != list(captions.values())

    archive = {"videos": "clips", "shards": 1, "model": f"{RUN}/model"}
    project.configure(datasets={"archive": archive, "hasty": archive | {"effort": "quick"}})
    project.run("results/archive/captions.csv", "results/hasty/captions.csv")
    for name, expected in {"archive": list(captions.values()), "hasty": quick}.items():
        scenes = scenes_of(project, name)
        assert [one.caption for one in scenes] == expected
        assert {one.alternatives is None for one in scenes} == {name == "hasty"}
    extractions = [len(project.find(f"work/{name}/extract/*")) for name in ("archive", "hasty")]
    assert extractions == [3, 2]  # the model's, motion's and, for careful captions, the judge's
