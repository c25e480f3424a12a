"""Selecting, searching and exporting, by `lstm_ls.Project` and by the commands."""

import csv
import json
import re
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import lstm_ls
from defaults import backbone
from films import decide, scenes_of
from lstm_ls.api import searching
from lstm_ls.cli import main
from lstm_ls.collection import export_clips, relevance
from lstm_ls.collection.photos import as_frames, read_photo
from lstm_ls.collection.search import RECORD, Index
from lstm_ls.collection.table import Scene, open_table, write_scenes
from lstm_ls.collection.vectors import picture_vector
from lstm_ls.config.export import ExportSettings
from lstm_ls.config.load import load_config
from lstm_ls.config.project import Config
from lstm_ls.features.extractors import load_extractor
from lstm_ls.features.pinning import describe
from lstm_ls.features.query_encoder import QueryEncoder
from lstm_ls.storage.digests import digest
from lstm_ls.storage.documents import write_document
from movingpictures import texture
from projects import CHECKOUT, Project
from videofiles import frame_numbers, frames_of, numbered_frames, plain_frames, write_video
from weightfiles import write_tiny_siglip

SCENES = [
    Scene(video, start, end, digest(caption, 32), digest(caption), caption, "model", motion=0.2)._replace(
        **more
    )
    for video, start, end, caption, more in [
        ("a.mp4", 0.0, 4.0, "Joined", {"shots": "[[0, 1], [1, 4]]"}),
        ("a.mp4", 4.0, 5.0, "Short", {}),
        ("a.mp4", 5.0, 8.0, "Card", {"motion": 0}),
        ("a.mp4", 8.0, 11.0, "Still", {"motion": 0.001}),
        ("a.mp4", 11.0, 19.0, "Long", {}),
        ("day 2/bars.mp4", None, None, "Bars", {}),
        ("day 2/copy.mp4", 0.0, 3.0, "Copy", {"duplicate_of": "a.mp4#t=0.0,4.0"}),
    ]
]
DOG, TABLE = "a dog on a beach", "results/custom/scenes.sqlite"
BUILD = """
import pathlib, sys, numpy as np
from lstm_ls.collection.nearest import write_index
made = np.load(sys.argv[2])
write_index(pathlib.Path(sys.argv[1]), zip(made["ids"].tolist(), made["vectors"]), len(made["ids"]))
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A project whose index has "Long", "Joined" and "Copy" near DOG, and "Bars" equal to photo.png."""
    folder = tmp_path_factory.mktemp("made")
    write_video(folder / "videos/a.mp4", numbered_frames(190))
    write_video(folder / "videos/day 2/copy.mp4", numbered_frames(30))
    barred = plain_frames(0, 75, 96, 96)
    barred[:, 24:72] = 255
    barred[:, 36:60, 36:60] = (255, 0, 0)
    write_video(folder / "videos/day 2/bars.mp4", barred, rate=25)
    Image.fromarray(texture(0)).save(folder / "photo.png")
    words = sorted({word for text in (DOG, *relevance.CARDS, *relevance.FOOTAGE) for word in text.split()})
    weights = write_tiny_siglip(tmp_path_factory.mktemp("weights") / "siglip", words, 64)["weights"]
    spec = describe(backbone("siglip2", weights=weights))
    embed = QueryEncoder.open(spec)
    photo = as_frames(read_photo(folder / "photo.png"), spec.geometry)
    queries = [
        embed([DOG])[0],
        relevance.card_direction(embed),
        picture_vector(load_extractor(spec, None, "cpu", ())(photo)),
    ]
    products = [[0.2, 0, 0], [0.05, 0, 0], [0, 0.03, 0], [0.01, 0, 0], [0.3, 0, 0], [0.02, 0, 1], [0.2, 0, 0]]
    vectors = (products @ np.linalg.pinv(queries).T).astype(np.float32)
    vectors[6] = vectors[0]
    np.savez(folder / "made.npz", ids=[scene.vector_id for scene in SCENES], vectors=vectors)
    (index := folder / "results/custom/index").mkdir(parents=True)
    subprocess.run([sys.executable, "-c", BUILD, index, folder / "made.npz"], check=True)
    facts = {"has_speech": False, "has_duplicates": True, "videos": "", "scenes": ""}
    write_document(index / RECORD, "index", {"backbone": spec.model_dump(mode="json"), **facts})
    write_scenes(folder / TABLE, SCENES, {}, facts)
    dataset = {"videos": "videos", "scenes": True, "search": True}
    return Project(folder).configure(datasets={"custom": dataset}), spec


@pytest.fixture
def archive(made, tmp_path, monkeypatch):
    monkeypatch.setattr(relevance, "CALIBRATED", made[1].sha256)
    monkeypatch.setattr("lstm_ls.api.exporting.usable_cores", lambda: 1)
    monkeypatch.chdir(tmp_path)
    return made[0].copy(tmp_path / "archive")


@pytest.fixture
def command(archive, monkeypatch, capsys):
    def run(*words, status=0):
        monkeypatch.chdir(archive.folder)
        assert main(list(words)) == status
        return capsys.readouterr()

    return run


def test_one_command_makes_a_clean_set_and_the_config_makes_it_again(archive, command):
    options = {
        "seconds": "2-6",
        "size": "32x32",
        "fps": "10",
        "prefix": "ohwx,",
        "skip": "duplicates,static,text",
    }
    done = command("export", "--format", "txt", *(f"--{name}={value}" for name, value in options.items()))
    assert (
        "Left out 4: 1 too short or too long, 1 title cards or slides, 1 frozen or nearly still, 1 copies."
        in done.err
    )
    with Path(done.err.split()[-1]).open(encoding="utf-8-sig") as file:
        rules = {row["caption"]: row["rule"] for row in csv.DictReader(file)}
    assert rules == {"Short": "seconds", "Card": "text", "Still": "static", "Copy": "duplicates"}
    clips = sorted(Path(done.out.strip()).glob("*.mp4"))
    assert [clip.with_suffix(".txt").read_text() for clip in clips] == [
        "ohwx, Joined\n",
        "ohwx, Long\n",
        "ohwx, Bars\n",
    ]
    joined, long, bars = map(frames_of, clips)
    assert frame_numbers(long) == list(range(120, 177))
    assert frame_numbers(joined) == list(range(10, 39))
    assert bars.shape == (29, 32, 32, 3) and bars[:, [0, -1]].min() > 200
    is_red = bars[0, ..., 1] < 128
    assert is_red.any(0).sum() == is_red.any(1).sum() == 16  # the square is still one
    with av.open(str(clips[2])) as file:
        assert file.streams.video[0].average_rate == 10

    before = [clip.stat().st_ino for clip in clips]
    archive.configure(export={"format": "txt", **options, "prefix": "sks"})
    command("export")
    assert [clip.stat().st_ino for clip in clips] == before
    assert clips[0].with_suffix(".txt").read_text() == "sks Joined\n"
    assert "Exported 7 scenes" in command("export", "--format", "csv").err
    command("export", "--size", "16x24", "--top", "1")
    assert frames_of(clips[0]).shape == (29, 24, 16, 3) and not clips[1].exists()


def test_with_no_options_a_clip_has_no_cut_and_no_bars_and_its_time_limit_grows(archive, monkeypatch):
    limits, answers = [], export_clips.answers
    monkeypatch.setattr(export_clips, "answers", lambda *given: limits.append(given[2]) or answers(*given))
    project = lstm_ls.Project("archive", settings={"decode_timeout": 100})
    joined, bars = project.export("jsonl", scenes=project.scenes.iloc[[0, 5]], prefix="ohwx")["file"]
    assert frame_numbers(frames_of(joined)) == list(range(10, 40))
    assert frames_of(bars).shape == (75, 48, 96, 3) and limits == [175]
    lines = Path(bars).with_name("metadata.jsonl").read_text().splitlines()
    assert [json.loads(line)["caption"] for line in lines] == ["ohwx Joined", "ohwx Bars"]

    (long,) = project.export("txt", "trimmed", scenes=project.scenes.iloc[[4]], seconds="0-2.5")["file"]
    assert frame_numbers(frames_of(long)) == list(range(130, 155))

    (archive / "videos/a.mp4").unlink()  # its clip is not selected now, but could not be made again
    project.export("jsonl", video="day 2/b*", keep_bars=True)
    assert Path(joined).exists() and frames_of(bars).shape == (75, 96, 96, 3)


@pytest.mark.parametrize(
    ("options", "captions"),
    [
        ({"query": DOG}, ["Joined", "Long"]),
        ({"query": DOG, "top": 1}, ["Long"]),
        ({"query": DOG, "top": 3, "weak": True}, ["Joined", "Short", "Long"]),
        ({"query": DOG, "video": "day 2"}, ["Copy"]),
        ({"image": "archive/photo.png"}, ["Bars"]),
        ({"seconds": (3.5, 6)}, ["Joined"]),
        ({"seconds": "4-", "top": 1}, ["Joined"]),
        ({"video": ["./day 2/", "*.mp4"], "reviewed": True}, ["Mine"]),
        ({"video": "a.mp4", "reviewed": False}, ["Joined", "Short", "Long"]),
    ],
)
def test_selection(archive, options, captions):
    decide(archive, scenes_of(archive)[2], None)
    decide(archive, scenes_of(archive)[3], "Mine")
    found = lstm_ls.Project("archive").export("csv", "out", **options)
    with Path("out/scenes.csv").open(encoding="utf-8-sig") as file:
        assert [row["caption"] for row in csv.DictReader(file)] == found["caption"].tolist() == captions


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            "--query=a dog on a beach|--video=day 2/bars.mp4",
            "1 not matching the search well. To export the closest",
        ),
        ("--query=", "has no words"),
        ("--size=833x480", "must be even"),
        ("--size=100000x100000", "from 2 to 8192"),
        ("--size=big", "--size: write a width and a height"),
        ("--fps=1/0", "--fps: write a frame rate"),
        ("--fps=0", "from 1 to 240"),
        ("--seconds=100-200", "last from 1.0 to 8.0 s"),
        ("--seconds=6-2", "--seconds: MAX must"),
        ("--seconds=5-5|--fps=16", "For clips of 81 frames, use --seconds 5-5.07"),
        ("--skip=blur", "--skip: Input should be 'duplicates'"),
        ("--top=0", "--top: Input should be greater"),
        ("--weak", "--weak needs"),
        ("--video=b.mp4", "no video matches 'b.mp4'"),
        ("--reviewed", "7 excluded by the --reviewed filter"),
        ("--image=config.yaml", "cannot be read as a picture"),
        ("--format=srt|--size=32x32", "--size is for clips"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(archive, command, words, message):
    said = command("export", "--format=txt", "--to=out", *words.split("|"), status=1).err
    assert message in said and said.count("Error: ") == 1
    assert not (archive / "out").exists() and not (archive / "results/custom/export").exists()


@pytest.mark.parametrize("rule", ["duplicates", "static"])
def test_a_rule_is_refused_where_the_table_lacks_its_measurements(archive, command, rule):
    facts = {"has_speech": False, "videos": "", "scenes": ""}
    write_scenes(archive / TABLE, [Scene(*scene[:7]) for scene in SCENES], {}, facts)
    assert (
        "Update the table with: lstm-ls run"
        in command("export", "--format=csv", "--skip", rule, status=1).err
    )


def test_search_has_timecodes_shows_copies_once_and_says_where_good_hits_end(command, monkeypatch):
    done = command("search", DOG)
    assert done.out.splitlines()[:3] == [
        "a.mp4\t00:00:11.000\t00:00:19.000\tLong\t0.300",
        "a.mp4\t00:00:00.000\t00:00:04.000\tJoined\t0.200",
        "a.mp4\t00:00:04.000\t00:00:05.000\tShort\t0.050",
    ]
    assert len(done.out.splitlines()) == 6 and "The good matches end after 2." in done.err
    found = json.loads(command("search", "--image", "photo.png", "--top", "2", "--format", "json").out)
    assert (found[0]["caption"], found[0]["score"], found[0]["good"], found[1]["good"]) == (
        "Bars",
        1,
        True,
        False,
    )
    assert "use --image photo.png" in command("search", "photo.png", status=1).err
    assert "cannot be read as a picture" in command("search", "--image", "videos/a.mp4", status=1).err
    assert "either a text" in command("search", status=1).err
    monkeypatch.setattr(relevance, "GOOD_TEXT", 0.5)
    assert "Nothing matches well." in command("search", DOG).err


def test_random_letters_match_nothing_well(archive, monkeypatch):
    monkeypatch.setattr(relevance, "GOOD_TEXT", -1)
    hits = lstm_ls.Project("archive").search("asdfgh")
    assert hits["good"].tolist() == (hits["score"] >= 0.15).tolist() and not hits["good"].all()


def test_a_scene_finds_those_like_it_by_its_stored_vector(archive):
    vectors = np.load(archive / "made.npz")["vectors"]
    with open_table(archive / TABLE) as table:
        hits = Index(archive / "results/custom/index", "cpu").search(table, {}, SCENES[4], 6)
    assert [hit.score for hit in hits] == pytest.approx(sorted(vectors[:6] @ vectors[4])[::-1], abs=1e-5)


def test_the_notebook_of_the_docs(archive, tmp_path):
    (code,) = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/collections.md").read_text(), re.S)
    exec(code, names := {})
    assert Path.cwd() == tmp_path and len(re.findall(".+", code)) == 5
    assert sorted(file.read_text() for file in Path("clips").glob("*.txt")) == ["Joined\n", "Long\n"]
    project, loads = names["project"], searching._index.cache_info().misses
    assert project.search(DOG).dtypes.astype(str).tolist() == [
        "str",
        "float64",
        "float64",
        "str",
        "float64",
        "bool",
    ]
    assert searching._index.cache_info().misses == loads
    decide(archive, scenes_of(archive)[0], None)
    assert project.scenes["caption"].tolist() == [scene.caption for scene in SCENES[1:]]
    shutil.rmtree(archive / "results/custom/index")
    with pytest.raises(lstm_ls.UserError, match="no index yet"):
        project.search(DOG)
    with pytest.raises(lstm_ls.UserError, match=r"has no config\.yaml"):
        lstm_ls.Project("clips")


def test_a_photo_is_read_as_a_viewer_shows_it(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.new("L", (8, 4)).save(tmp_path / "turned.jpg", exif=exif)
    Image.new("RGBA", (2, 2)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((2, 2), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    assert read_photo(tmp_path / "turned.jpg").size == (4, 8)
    assert [read_photo(tmp_path / name).getpixel((0, 0)) for name in ("clear.png", "deep.png")] == [
        (255,) * 3,
        (128,) * 3,
    ]


def test_settings_survive_being_frozen_for_jobs():
    assert load_config({}).export == ExportSettings()
    config = load_config({"export": {"size": "832x480", "fps": 29.97, "seconds": "2-", "skip": ["text"]}})
    thawed = Config.model_validate(json.loads(json.dumps(config.model_dump(mode="json"))))
    assert thawed.export == ExportSettings(
        size=(832, 480), fps=Fraction(30000, 1001), seconds=(2, None), skip="text"
    )
