"""A transformers model that `model.name` names, through the workflow: tuned on captions, and on reviews."""

import json

from chatmodels import write_chat_model
from defaults import CAREFUL
from films import decide, rows_of, scenes_of, write_film
from lstm_ls.captioning.card import read_card
from lstm_ls.cli import main
from projects import COLOURS, Project, colour_captions, write_colour
from weightfiles import write_tiny_siglip


def test_tuned_adapts_a_named_model_whose_folder_then_captions_from_anywhere(tmp_path, capsys):
    project, rows = Project(tmp_path), ["video,caption,split"]
    for colour, split in zip(COLOURS, ("train", "train", "test", "test"), strict=True):
        write_colour(project / f"clips/{colour}.mp4", colour)
        rows += [f"{colour}.mp4,{caption},{split}" for caption in colour_captions(colour)]
    (project / "captions.csv").write_text("\n".join(rows))
    write_chat_model(project / "base", "qwen3_vl")
    tuned = {
        "model": {"name": "base", "frames": 2, "frame_size": 32},
        "partners": [],
        "judge": write_tiny_siglip(project / "siglip"),
        "rank": CAREFUL,
        "lists": {"k": 2},
        "train": {"min_batches": 2},
        "generate": {"beam_size": 2, "max_words": 2},
    }
    custom = {"videos": "clips", "captions": "captions.csv", "shards": 1, "split": {"validation": 0}}
    project.configure(
        experiment="tuned", experiments={"tuned": tuned}, datasets={"custom": custom}, score={"meteor": False}
    )
    project.run("results/custom/metrics.json")

    predictions = {one["image_id"]: one["caption"] for one in project.read("results/custom/predictions.json")}
    files = [str(project / f"clips/{name}.mp4") for name in predictions]
    assert (
        main(["caption", "--model", str(project / "results/custom/model"), "--format", "json", *files]) == 0
    )
    assert [one["caption"] for one in json.loads(capsys.readouterr().out)] == list(predictions.values())

    write_chat_model(project / "base", "qwen3_vl", seed=1)
    assert {"base_model", "train", "generate"} <= project.plan("results/custom/metrics.json").keys()


def test_a_named_model_captions_scenes_and_is_fine_tuned_on_their_reviews(tmp_path):
    for number in range(21):
        write_film(tmp_path / f"videos/{number}.mp4", [((200, 10 * number, 20), 4)])
    model = {"name": write_chat_model(tmp_path / "base", "internvl"), "frames": 2}
    project = Project(tmp_path).configure(
        datasets={"custom": {"videos": "videos", "scenes": True, "shards": 1, "effort": "quick"}},
        experiments={"pretrained": {"model": model, "generate": {"max_words": 3}}},
        review={"train": {"epochs": 2, "learning_rate": 0.05, "clips_per_batch": 4}},
    )
    project.run("results/custom/captions.csv")
    unreviewed, *others = scenes_of(project)
    for scene in others:
        decide(project, scene, "A red wall")
    project.run("results/custom/captions.csv", "results/custom/reviewed/verdict.json")
    assert project.read("results/custom/reviewed/verdict.json")["model"] == 1
    assert rows_of(project)[0]["caption"] != unreviewed.caption
    card = read_card(project / "results/custom/reviewed/model")
    assert card.weights_sha256 and card.pinned["sha256"] and card.model.name == model["name"]
