"""`best` through the DAG, with one caption a clip."""

import csv
import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from films import scenes_of
from leaks import quoted_captions
from lstm_ls import Captioner, UserError
from lstm_ls.captioning.folder import ModelPackage
from lstm_ls.config.sections import merge
from lstm_ls.storage.tables import read_table
from lstm_ls.video.requests import Span
from projects import COLOURS, QUICK
from videofiles import plain_frames, write_video
from weightfiles import write_tiny_siglip

MODEL = "results/custom/model"
BRIEFLY = merge(QUICK, {"train": {"listwise_weight": 0}, "generate": {"beam_size": 4}})


def write_captions(project, of_test_clips):
    rows = [("clip", "caption", "split")]
    for file in sorted((project / "clips").iterdir()):
        colour = next(colour for colour in COLOURS if file.name.startswith(colour))
        split = {"3": "val", "4": "test"}.get(file.name[len(colour)], "train")
        rows.append((file.name, (of_test_clips if split == "test" else "A {} wall").format(colour), split))
    with (project / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture(scope="module")
def best(trained, tmp_path_factory):
    project = trained.copy(tmp_path_factory.mktemp("best") / "project")
    write_captions(project, "A {} wall")
    (project / "images.csv").write_text("clip,caption\nfirst.jpg,A grey fence\nsecond.jpg,A fence\n")
    siglip = write_tiny_siglip(project / "siglip") | {"weights": "siglip"}
    changes = {"features": [siglip], "unpaired": "images.csv", "rank": {"retrieved": 2}, **BRIEFLY}
    project.configure(experiment="best", experiments={"best": changes}, datasets={"custom": {"shards": 1}})
    project.run("results/custom/metrics.json")
    return project


def test_a_moved_model_folder_gives_the_runs_captions_with_the_rerankers_probabilities(best, tmp_path):
    predictions = best.read("results/custom/predictions.json")
    files = [f"clips/{one['image_id']}.mov" for one in predictions]
    moved = shutil.copytree(best / MODEL, tmp_path / "moved")
    results = json.loads(best.command("caption", "--model", moved, "--format", "json", *files).stdout)
    for one, result in zip(predictions, results, strict=True):
        assert result["caption"] == one["caption"] == f"A {one['image_id'].removesuffix('4 é')} wall"
        scores = [candidate["score"] for candidate in result["candidates"]]
        assert scores == sorted(scores, reverse=True)
        assert np.exp(scores).sum() == pytest.approx(1)


def test_the_model_folder_holds_the_captions_only_if_the_settings_ask(best, tmp_path):
    captions = [f"A {colour} wall" for colour in COLOURS]
    assert quoted_captions(best / MODEL, captions).keys() == {"ranker.safetensors"}
    project = best.copy(tmp_path / "copy").configure(experiments={"best": {"rank": {"retrieved": 0}}})
    project.run("results/custom/metrics.json")
    assert quoted_captions(project / MODEL, [*captions, "A grey fence"]) == {}
    assert load_file(project / MODEL / "ranker.safetensors").keys() == {"record"}
    assert sorted(one["caption"] for one in project.read("results/custom/predictions.json")) == sorted(
        captions
    )


def test_the_review_is_ordered_by_consensus_or_in_one_pass_by_the_models_own_probability(best, tmp_path):
    project, new = best.copy(tmp_path / "copy"), {"videos": "new", "model": MODEL, "shards": 1}
    project.configure(datasets={"new": new, "hasty": new | {"effort": "quick"}})
    video = write_video(project / "new/a.mp4", plain_frames(COLOURS["red"]))
    project.run("results/new/captions.csv", "results/hasty/captions.csv")
    (careful,), (quick,) = scenes_of(project, "new"), scenes_of(project, "hasty")
    captioner = Captioner.load(project / MODEL)
    (found,) = captioner.candidates(captioner.reader.read([Span(video)]))
    assert 0 < careful.certainty == pytest.approx(found.consensus, abs=1e-3)
    (unranked,) = Captioner.load(project / MODEL, effort="quick").describe(video)
    log_prob = dict(unranked.candidates)[quick.caption]
    assert quick.certainty == pytest.approx(log_prob / (len(quick.caption.split()) + 1), rel=0.01, abs=1e-4)


def test_captions_without_videos_add_words(best):
    assert {"grey", "fence"} <= set(best.read(f"{MODEL}/model.json")["words"])


@pytest.mark.parametrize("content", [None, b"damaged"])
def test_a_folder_without_its_ranker_is_refused(best, tmp_path, content):
    file = shutil.copytree(best / MODEL, tmp_path / "copy") / "ranker.safetensors"
    file.write_bytes(content) if content else file.unlink()
    with pytest.raises(UserError, match=r"ranker\.safetensors is missing, is damaged"):
        ModelPackage.read(file.parent)


def test_each_of_the_rankers_lists_is_of_a_clip_that_its_model_and_retrieval_never_saw(best):
    (settings,) = best.folder.glob("work/custom/rank/*/settings.json")

    def needs(step, stage):
        found = json.loads((best / "work/custom" / step / "settings.json").read_text())["needs"]
        return [need for need in found if need.startswith(f"{stage}/")]

    step, held_out = f"rank/{settings.parent.name}", []
    for train in needs(step, "train"):
        clips = read_table(best / "work/custom" / needs(train, "split")[0] / "clips.parquet", "clips")
        seen = read_table(
            best / "work/custom" / needs(train, "vocabulary")[0] / "sentences.parquet", "sentences"
        )
        held_out += (unseen := list(clips["clip"][clips["split"] == "test"]))
        assert not set(unseen) & set(seen["clip"])
    table = read_table(best / "work/custom" / needs(step, "retrieve")[0] / "similar.parquet", "similar")
    assert sorted(held_out) == sorted(table["clip"]) == sorted(f"{c}{n}" for c in COLOURS for n in range(4))
    training = sorted(f"{colour}{number}" for colour in COLOURS for number in range(3))
    for clip, rows in zip(table["clip"], table["similar"], strict=True):
        assert {training[row] for row in rows} == set(training) - {clip}


def test_the_test_clips_captions_change_no_prediction(best, tmp_path):
    project = best.copy(tmp_path / "copy")
    write_captions(project, "Not a {} wall but a zebra")
    with (project / "images.csv").open("a", encoding="utf-8") as file:
        file.write("red4 é.mov,A zebra\nblue3,A yak\n")
    said = project.run("results/custom/metrics.json")
    assert "2 captions are of this data set's clips" in said
    assert all(rule in project.finished() for rule in ("vocabulary", "train", "retrieve", "rank", "generate"))
    before, after = (one.read("results/custom/metrics.json")["scores"]["cider"] for one in (best, project))
    assert after < before
    for name in ("predictions.json", "model/weights.safetensors", "model/ranker.safetensors"):
        assert (project / "results/custom" / name).read_bytes() == (
            best / "results/custom" / name
        ).read_bytes()


def test_it_works_without_a_text_encoder_on_cuts_of_one_film(project):
    colours = ["red", "blue"] * 5
    write_video(
        project / "films/film.mp4", np.concatenate([plain_frames(COLOURS[one], 10) for one in colours])
    )
    rows = [
        f"film,{n},{n + 1},A {one} wall,{'test' if n > 7 else 'train'}\n" for n, one in enumerate(colours)
    ]
    (project / "films/captions.csv").write_text("video,start,end,caption,split\n" + "".join(rows))
    film = {"videos": "films", "shards": 1, "split": {"validation": 0}}
    changes = {"rank": {"evidence": ["energy", "similar", "concepts", "text"]}, **BRIEFLY}
    changes["train"] = changes["train"] | {"epochs": 6}
    project.configure(experiment="best", datasets={"film": film}, experiments={"best": changes})
    project.run("results/film/metrics.json")
    assert [one["caption"] for one in project.read("results/film/predictions.json")] == [
        "A red wall",
        "A blue wall",
    ]
    assert (project / "results/film/model/ranker.safetensors").is_file()
    notes = " ".join(project.read("results/film/metrics.json")["notes"])
    assert "No backbone has a text encoder" in notes
    assert "cut from a few videos" in notes
    (similar,) = project.folder.glob("work/film/retrieve/*/similar.parquet")
    assert list(map(len, read_table(similar, "similar")["similar"])) == [0] * 8


def test_a_missing_tokenizer_stops_the_run_before_any_decoding_and_the_advice_works(best, tmp_path):
    project = best.copy(tmp_path / "copy")
    shutil.rmtree(project / "work/custom/text_encoder")
    shutil.rmtree(project / "work/custom/extract")
    (project / "siglip/tokenizer.json").unlink()
    said = project.run("results/custom/metrics.json", "--max-threads=99", fails=True)
    assert "tokenizer.json" in said
    assert "To do without the text encoder" in said
    assert "rule decode" not in project.log()

    rank = {"folds": None, "retrieved": 0, "weights": {"energy": -1}}
    project.configure(experiments={"best": {"unpaired": None, "model": {"concepts": False}, "rank": rank}})
    project.run("results/custom/metrics.json")
    project.configure(datasets={"custom": {"model": MODEL}}).run("results/custom/captions.csv")
    assert (project / "results/custom/captions.csv").read_text(encoding="utf-8").count("wall") >= 20


def test_a_kill_in_the_rerankers_stages_changes_no_result(best, tmp_path):
    project, stages = best.copy(tmp_path / "copy"), ["retrieve", "rank"]
    for stage in stages:
        shutil.rmtree(project / "work/custom" / stage)
    project.run_through_kills(stages, "all_rank")
    (reranker,) = project.find("work/custom/rank/*/ranker.safetensors")
    assert reranker.read_bytes() == (best / MODEL / "ranker.safetensors").read_bytes()
