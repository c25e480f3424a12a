"""Which files among videos `init` takes for captions, and a project on features."""

import numpy as np
import pytest

from lstm_ls.cli import main
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.data.read import read_catalog
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick

CUE = "1\n00:00:02,000 --> 00:00:09,000\n{}\n"
VIDEOS = ("ferry", "potter", "skis")


def makes_scenes(folder, files):
    (videos := folder / "videos").mkdir()
    for name, text in {**{f"{name}.mp4": "" for name in VIDEOS}, **files}.items():
        (videos / name).write_text(text)
    main(["init", str(folder), "--videos", str(videos)])
    return "scenes: true" in (folder / "config.yaml").read_text()


@pytest.mark.parametrize(
    "files",
    [
        {"ferry.txt": "from my old phone"},
        {"ferry.en.srt": CUE.format("Hello.")},
        {f"{name}.SRT": CUE.format("FrameCnt: 1, [iso: 100]") for name in VIDEOS},
        {"metadata.json": '{"title": "Summer", "date": {"timestamp": "1"}}'},
        {"metadata.csv": "SourceFile,Duration\nferry.mp4,3\n"},
        {"speed test.txt": "fast", "notes.txt": "ferry: too dark"},
        {"Audio description.info.json": '{"id": "ferry", "description": "Subscribe!"}'},
    ],
    ids=lambda files: next(iter(files)),
)
def test_unrelated_files_are_no_captions(tmp_path, files):
    assert makes_scenes(tmp_path, files)


@pytest.mark.parametrize(
    "files",
    [
        {"ferry.txt": "a ferry", "skis.txt": "two skis"},
        {"metadata.csv": "file_name,text\nferry.mp4,a ferry\n"},
        {"train.csv": "file_name,what happens\nferry.mp4,a ferry\n"},
        {"captions.csv": "clip,caption\nmisspelt,a ferry\n"},
        {"videos.txt": "ferry.mp4\n", "prompts.txt": "a boat\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_captions_are_found_even_with_faults(tmp_path, files):
    assert not makes_scenes(tmp_path, files)


DIALOGUE = {f"{name}.srt": CUE.format("Where were you?") + CUE.format("At home.") for name in VIDEOS}


@pytest.mark.parametrize(
    "others",
    [
        {},
        {"ferry.txt": "from my old phone"},
        {f"{name}.txt": "Where were you?\nAt home.\n" for name in VIDEOS},
    ],
    ids=["alone", "with a note", "with transcripts"],
)
def test_subtitles_are_no_captions_unless_the_user_says_so(tmp_path, capsys, others):
    assert makes_scenes(tmp_path, DIALOGUE | others)
    assert f"add --captions {tmp_path / 'videos'}" in capsys.readouterr().err


def test_subtitles_are_captions_when_the_user_says_so(tmp_path, capsys):
    makes_scenes(tmp_path, DIALOGUE)
    videos = str(tmp_path / "videos")
    assert main(["init", str(tmp_path / "said"), "--videos", videos, "--captions", videos]) == 0
    assert "with 6 captions." in capsys.readouterr().err
    settings = read_yaml(tmp_path / "said/config.yaml")
    assert len(read_catalog(load_config(settings).datasets["custom"]).captions) == 6
    del settings["datasets"]["custom"]["subtitles"]  # `captions` alone may have been written unasked
    with pytest.raises(UserError, match="set `subtitles: true`"):
        read_catalog(load_config(settings).datasets["custom"])


def test_subtitles_never_take_the_place_of_captions_that_were_found(tmp_path, monkeypatch):
    assert not makes_scenes(tmp_path, DIALOGUE | {"captions.csv": "clip,caption\nferry,a ferry\n"})
    monkeypatch.chdir(tmp_path)
    dataset = load_config(read_yaml(tmp_path / "config.yaml")).datasets["custom"]
    assert read_catalog(dataset).captions["caption"].tolist() == ["a ferry"]
    (tmp_path / "videos/captions.csv").unlink()
    with pytest.raises(UserError, match=r"holds subtitles, such as videos/ferry\.srt.*set `subtitles: true`"):
        read_catalog(dataset)


@pytest.mark.parametrize("clips", [3, 10_001])
def test_the_experiment_is_tuned_at_any_size(tmp_path, capsys, clips):
    rows = "".join(f"clip{number},it moves\n" for number in range(clips))
    assert not makes_scenes(tmp_path, {"captions.csv": f"clip,caption\n{rows}"})
    assert f"Found {clips:,} clips " in capsys.readouterr().err
    assert read_yaml(tmp_path / "config.yaml")["experiment"] == "tuned"


@pytest.mark.parametrize(
    "files", [{}, {"captions.csv": "clip,caption\nferry,a ferry\n"}], ids=["scenes", "captions"]
)
def test_a_project_keeps_the_default_precision_of_every_experiment(tmp_path, files):
    makes_scenes(tmp_path, files)
    assert load_config(read_yaml(tmp_path / "config.yaml")).experiments == load_config({}).experiments
    assert load_config(read_yaml(tmp_path / "config.yaml")).experiments == load_config({}).experiments


def test_captions_in_another_encoding_need_only_the_line_that_the_config_offers(tmp_path, capsys):
    (tmp_path / "ferry.mp4").touch()
    (tmp_path / "captions.csv").write_text("clip;caption\nferry;eine Fähre\n", encoding="cp1252")
    assert main(["init", str(tmp_path / "new"), "--videos", str(tmp_path)]) == 1
    said, config = capsys.readouterr().err, tmp_path / "new/config.yaml"
    assert "captions.csv, line 2" in said and "`encoding`" in said and f"{config} has been written" in said
    config.write_text(config.read_text().replace("# encoding:", "encoding:"))
    dataset = load_config(read_yaml(config)).datasets["custom"]
    assert read_catalog(dataset).captions["caption"].tolist() == ["eine Fähre"]


@pytest.fixture
def with_features(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "captions.csv").write_text(
        "clip,caption\n" + "".join(f"{name},it moves\n" for name in VIDEOS)
    )
    np.savez("my {features}.npz", ids=VIDEOS, features=np.eye(3))


def test_features_need_no_videos(with_features, tmp_path):
    assert main(["init", ".", "--features", "my {features}.npz", "--captions", "captions.csv"]) == 0
    config = load_config(read_yaml(tmp_path / "config.yaml"))
    (source,), dataset = config.experiments[config.experiment].features, config.datasets["custom"]
    assert (str(source.file), dataset.videos, dataset.search) == ("my {features}.npz", None, False)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--features", "my {features}.npz"], "--features and --captions"),
        (["--captions", "captions.csv"], "Give --videos"),
        (["--features", "my {features}.npz", "--videos", ".", "--scenes"], "cannot be used with --scenes"),
        (["--features", "my {features}.npz", "--captions", "captions.csv", "--effort", "quick"], "--effort"),
        (["--features", "absent.npz", "--captions", "captions.csv"], "no features at absent.npz"),
        (["--features", "captions.csv", "--captions", "captions.csv"], "neither a whole .npz file"),
    ],
)
def test_a_mistake_with_features_writes_nothing(with_features, tmp_path, capsys, words, message):
    assert main(["init", "new", *words]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "new").exists()
