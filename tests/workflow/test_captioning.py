"""Using a trained model folder: the command, `Captioner`, and the captions.csv target."""

import csv
import json
import shutil
from unittest.mock import patch

import numpy as np
import pytest

from lstm_ls import Captioner, UserError
from lstm_ls.cli import main
from projects import COLOURS, write_colour
from videofiles import plain_frames, write_video


@pytest.fixture
def model(trained, tmp_path, monkeypatch):
    """The model folder, moved away from its project."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(trained / "results/custom/model", tmp_path / "moved")


@pytest.fixture
def caption(model, capsys):
    def call(*words, status=0):
        assert main(["caption", "--model", str(model), *map(str, words)]) == status
        return capsys.readouterr()

    return call


def colour_in(text):
    (colour,) = set(text.split()) & set(COLOURS)
    return colour


def test_the_command_and_python_give_the_captions_that_were_scored(trained, model, caption):
    predictions = trained.read("results/custom/predictions.json")
    expected = {str(trained / f"clips/{one['image_id']}.mov"): one["caption"] for one in predictions}
    assert dict(line.split("\t") for line in caption(*expected).out.splitlines()) == expected
    captioner = Captioner.load(str(model))
    assert {video: captioner.caption(video) for video in expected} == expected


def test_a_bad_file_is_named_and_the_rest_are_captioned(tmp_path, caption):
    write_colour(tmp_path / "new/-a.gif", "red")
    write_colour(tmp_path / "new/deep/c\td.ts", "blue")
    (tmp_path / "new/b.mp4").touch()
    (tmp_path / "bare").mkdir()
    said = caption("new", "absent.mp4", "bare", status=1)
    lines = [line.split("\t") for line in said.out.splitlines()]
    assert [(path, colour_in(text)) for path, text in lines] == [
        ("new/-a.gif", "red"),
        ("new/deep/c\\td.ts", "blue"),
    ]
    assert [line.split(": ")[1] for line in said.err.splitlines()] == ["new/b.mp4", "absent.mp4", "bare"]


def test_awkward_names_and_broken_links(tmp_path, caption):
    write_colour(tmp_path / "-4wsuP.avi", "red")
    write_colour(tmp_path / "new/a.mp4", "blue")
    (tmp_path / "new/link.mp4").symlink_to("nowhere")
    said = caption("-4wsuP.avi", "--device", "cpu", "new", "x" * 300, status=1)
    assert [colour_in(line) for line in said.out.splitlines()] == ["red", "blue"]
    assert [line.split(": ")[1] for line in said.err.splitlines()] == ["new/link.mp4", "x" * 300]


def test_json_has_the_n_best_with_their_scores(tmp_path, caption):
    good, bad = json.loads(
        caption(write_colour(tmp_path / "a.mp4", "green"), "b.mp4", "--format", "json", status=1).out
    )
    captions, scores = zip(*((one["caption"], one["score"]) for one in good["candidates"]), strict=True)
    assert (len(set(captions)), captions[0], good["error"]) == (5, good["caption"], None)
    assert list(scores) == sorted(scores, reverse=True)
    assert 0.5 < np.exp(scores).sum() <= 1
    assert (bad["path"], bad["caption"]) == ("b.mp4", None)
    assert bad["error"]


def test_batches_keep_the_results_in_order_among_repeats_and_failures(tmp_path, model):
    order = np.random.default_rng(0).choice([*COLOURS, "absent"], 40)
    for colour in COLOURS:
        write_video(tmp_path / f"{colour}.mp4", plain_frames(COLOURS[colour]))
    results = Captioner.load(model).describe(f"{name}.mp4" for name in order)
    assert [colour_in(one.caption) if one.caption else "absent" for one in results] == list(order)


def test_the_clips_before_a_backbone_fails_are_still_captioned(tmp_path, model):
    captioner, names = Captioner.load(model), []
    for colour in COLOURS:
        names.append(write_video(tmp_path / f"{colour}.mp4", plain_frames(COLOURS[colour])))
    factors = iter([1, 1, 1, np.nan])
    captioner.reader.extractors[0].network.register_forward_hook(
        lambda _, __, features: features * next(factors)
    )
    results = captioner.describe(names)
    assert [colour_in(next(results).caption) for _ in range(3)] == list(COLOURS)[:3]
    with pytest.raises(UserError, match="NaN"):
        next(results)


def test_a_still_picture_is_captioned_once_across_batches(tmp_path, model):
    film = write_video(tmp_path / "still.mp4", plain_frames(COLOURS["red"], 10))
    captioner = Captioner.load(model)
    (backend,) = captioner.backends
    with patch.object(backend, "generate", wraps=backend.generate) as generate:
        results = list(captioner.describe([film] * 7))
    assert [colour_in(one.caption) for one in results] == ["red"] * 7
    assert [len(call.args[0]) for call in generate.call_args_list] == [1]


def test_a_long_video_as_subtitles(tmp_path, caption):
    parts = {"red": 15, "blue": 15, "green": 17}
    film = write_video(
        tmp_path / "film.mp4", np.concatenate([plain_frames(COLOURS[c], n) for c, n in parts.items()])
    )
    times = [
        "00:00:00.000 --> 00:00:01.500",
        "00:00:01.500 --> 00:00:03.000",
        "00:00:03.000 --> 00:00:04.700",
    ]
    texts = [line.split("\t")[3] for line in caption(film, "--every", 1.5).out.splitlines()]
    assert list(map(colour_in, texts)) == list(parts)
    cues = list(zip(times, texts, strict=True))
    vtt, srt = (caption(film, "--every", 1.5, "--format", form).out for form in ("vtt", "srt"))
    assert vtt == "WEBVTT\n\n" + "".join(f"{time}\n{text}\n\n" for time, text in cues)
    assert srt == "".join(
        f"{n}\n{time.replace('.', ',')}\n{text}\n\n" for n, (time, text) in enumerate(cues, 1)
    )
    assert caption(film, "--format", "srt").out.startswith("1\n00:00:00,000 --> 00:00:04,700\n")
    assert "at least 0.1 seconds" in caption(film, "--every", 0, status=1).err


def test_python_raises_for_a_bad_file_and_warns_of_a_truncated_one(tmp_path, model):
    noise = np.random.default_rng(0).integers(0, 256, (40, 48, 64, 3), np.uint8)
    video = write_video(tmp_path / "cut.mkv", noise)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    captioner = Captioner.load(model)
    with pytest.warns(UserWarning, match=r"cut\.mkv"):
        assert captioner.caption(video)
    with pytest.raises(UserError, match=r"absent\.mp4"):
        captioner.caption("absent.mp4")


def edit_card(model, change):
    card = json.loads((model / "model.json").read_text())
    change(card)
    (model / "model.json").write_text(json.dumps(card))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda model: (model / "weights.safetensors").write_bytes(b"x"),
            "missing, is damaged, or belongs to another model",
        ),
        (lambda model: (model / "model.json").write_text("{"), "cannot be read"),
        (lambda model: edit_card(model, lambda card: card.pop("pool")), r"damaged \(pool"),
        (lambda model: edit_card(model, lambda card: card["words"].pop()), "does not fit"),
        (lambda model: edit_card(model, lambda card: card.pop("words")), "does not fit"),
        (lambda model: edit_card(model, lambda card: card.update(format_version=99)), "Upgrade lstm-ls"),
    ],
)
@pytest.mark.filterwarnings("ignore:Initializing zero-element")
def test_a_damaged_model_folder_is_named(model, damage, message):
    damage(model)
    with pytest.raises(UserError, match=message):
        Captioner.load(model)


def test_a_backbone_can_travel_in_the_model_folder(tmp_path, model, tiny):
    edit_card(model, lambda card: card["features"][0].update(weights=str(tmp_path / "gone")))
    with pytest.raises(UserError, match=r"Put your copy at .*moved/backbones/test_resnet"):
        Captioner.load(model)
    (model / "backbones").mkdir()
    shutil.copy(tiny["weights"], model / "backbones/test_resnet")
    assert colour_in(Captioner.load(model).caption(write_colour(tmp_path / "a.mp4", "white"))) == "white"


def test_the_captions_table_for_unlabelled_videos(project, model):
    target = "results/archive/captions.csv"
    project.configure(datasets={"archive": {"videos": "archive", "model": str(model), "shards": 2}})
    colours = {"=1+1.mp4": "red", "b, 2.webm": "green", "deep/c.avi": "blue"}
    for name, colour in colours.items():
        write_colour(project / "archive" / name, colour, 14)
    (project / "archive/empty.mp4").touch()
    assert "empty.mp4: it is empty" in project.run(target)

    with (project / target).open(encoding="utf-8-sig", newline="") as file:
        *rows, failed = csv.DictReader(file)
    assert [row["video"] for row in rows] == ["./=1+1.mp4", "b, 2.webm", "deep/c.avi"]
    assert [colour_in(row["caption"]) for row in rows] == list(colours.values())
    assert (failed["video"], failed["caption"], failed["error"]) == ("empty.mp4", "", "it is empty")
    assert [one.name.split("-")[0] for one in project.find("cache/features/*")] == ["motion", "test_resnet"]

    assert "no video files in gone" in project.run(
        target, "--set", "datasets.archive.videos=gone", fails=True
    )
    assert (project / target).exists()
    write_colour(project / "archive/d.mp4", "white")
    rules = ("inventory", "probe", "caption", "publish_captions")
    assert project.plan(target) == dict.fromkeys(rules, 1) | {"decode": 2, "extract": 2}


def test_a_run_never_captions_with_a_model_that_it_replaces(project):
    project.configure(
        datasets={"custom": {"model": "results/custom/model"}}, experiments={"siglip2": {"seeds": [1]}}
    )
    assert set(project.plan()) == {"train", "generate", "score", "publish", "report"}
    said = project.run("results/custom/metrics.json", "results/custom/captions.csv", fails=True)
    assert "could replace the model" in said
