"""Invented files in the formats of public data sets and tools, each with its right reading."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from lstm_ls.cli import main
from lstm_ls.data.read import read_catalog
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick

INPUTS = Path(__file__).with_name("inputs")
K, L = "Kq3vT0aaB1c", "Lm8wU1bbC2d"
FERRY, GULL, POTTER = "A ferry leaves a stone pier.", "A gull lands on the rail.", "A potter trims a bowl."
BOTH = {"ferry": [FERRY], "potter": [POTTER]}
VIDEOS = {
    "videofolder": ["train/0001", "train/0002", "test/0001"],
    "cogvideox": ["videos/ferry", "videos/potter"],
    "panda70m_download": ["00000/0000001_00002", "00000/0000001_00003"],
}
ACTIVITYNET = {
    f"v_{K}_2_9.5": ["A girl chalks her hands."],
    f"v_{K}_12_25": ["She climbs a short wall."],
    f"v_{L}_4_18": ["A man waxes a pair of skis."],
}
READINGS = {
    "youcook2.json": {
        f"{K}_2_9": ["rinse the lentils in a sieve"],
        f"{K}_12_25": ["toast the cumin in a dry pan"],
        f"{L}_4_18": ["fold the dough over the plums"],
    },
    "panda70m.csv": {
        f"{K}_2_9.5": [FERRY],
        f"{K}_12_25": ["A gull lands on the ferry's rail."],
        f"{L}_4_18": ["A potter trims a bowl, then lifts it."],
    },
    "qvhighlights.jsonl": {
        f"{K}_60.0_90.0_2_6": ["A cyclist pumps up a tyre."],
        f"{K}_90.0_120.0_0_2": ["Two hikers cross a rope bridge."],
        f"{K}_90.0_120.0_20_22": ["Two hikers cross a rope bridge."],
    },
    "activitynet_results.json": ACTIVITYNET,
    "time_r1.json": {"ferry_2_9.5": [FERRY], "ferry_12_25": [GULL]},
    "tacos.json": {
        "s90-d11_1_4": ["The cook takes a leek from the crate."],
        "s90-d11_5_28": ["The cook splits the leek lengthwise."],
        "s91-d12_2_5": ["The cook dries a colander."],
    },
    "charades_sta.txt": {
        "ZQ7XA_2_9.5": ["a person unrolls a yoga mat."],
        "ZQ7XA_12_25": ["person winds up a clock."],
        "8WKVB_4_18": ["a person waters a fern."],
    },
    "shot2story.json": {K: ["A ferry leaves a pier, and later a gull lands on it."]},
    "charades.csv": {
        "ZQ7XA": ["A person unrolls a mat, then winds a clock.", "Someone kneels on a mat with a clock."],
        "8WKVB": ["A person waters a fern by the window."],
    },
    "paragraphs": {
        "ferry": [" ".join((INPUTS / "paragraphs/ferry.txt").read_text().split())],
        "potter": [POTTER, "Someone shapes a dish on a wheel."],
    },
    "videofolder": {
        "train/0001": [FERRY],
        "train/0002": [POTTER],
        "test/0001": ["A man waxes a pair of skis."],
    },
    "smolvlm.json": {"ferry": ["A ferry leaves."]},
    "vitt.json": {
        "Qx7a_0.5_9": ["Laying out tools"],
        "Qx7a_9_21.5": ["Patching the tube"],
        "Qx7a_21.5_end": ["Pumping the tyre"],
        "Ry8b_0_14": ["Sanding the shelf"],
        "Ry8b_14_end": ["Oiling the wood"],
    },
    "subtitles": {
        "ferry_2_9.5": [FERRY],
        "ferry_12_25": [GULL],
        "potter_4_18": ["A potter trims a bowl & lifts it."],
    },
    "subtitles/ferry.srt": {"ferry_2_9.5": [FERRY], "ferry_12_25": [GULL]},
    "subtitles/potter.en.vtt": {"potter_4_18": ["A potter trims a bowl & lifts it."]},
    "label_studio.json": {"ferry": [FERRY, "A boat sails out."], "potter": [POTTER]},
    "howto100m.json": {
        f"{K}_2_9.5": ["first we loosen the wheel"],
        f"{K}_12_25": ["now the tube comes out"],
        f"{L}_4_18": ["sand along the grain"],
    },
    "hero.jsonl": {
        f"{K}_2_9.5": ["First we loosen the wheel."],
        f"{K}_12_25": ["Now the tube comes out."],
        f"{L}_4_18": ["Sand along the grain."],
    },
    **dict.fromkeys(("llava.json", "ms_swift.jsonl", "ms_swift_query.jsonl", "sharegpt4video.jsonl"), BOTH),
    **dict.fromkeys(("open_sora.csv", "doubled_quotes.csv", "cogvideox", "caption_suffix"), BOTH),
}


@pytest.fixture
def catalog(tmp_path, write, dataset):
    def read(name, **changes):
        if (INPUTS / name).is_dir():
            shutil.copytree(INPUTS / name, tmp_path, dirs_exist_ok=True)
        for video in VIDEOS.get(name, ["ferry", "potter"] if (INPUTS / name).is_dir() else ["clips/ferry"]):
            write(f"{video}.mp4")
        captions = None if (INPUTS / name).is_dir() else INPUTS / name
        changes["subtitles"] = name == "subtitles"
        return read_catalog(dataset(captions=captions, videos=tmp_path, **changes))

    return read


def by_clip(catalog):
    return catalog.captions.groupby("clip")["caption"].agg(list).to_dict()


@pytest.mark.parametrize("name", READINGS)
def test_the_right_reading(catalog, name):
    assert by_clip(catalog(name)) == READINGS[name]


@pytest.mark.parametrize(
    ("name", "splits"),
    [("youcook2.json", ["train", "train", "validation"]), ("videofolder", ["test", "train", "train"])],
)
def test_given_splits(catalog, name, splits):
    assert catalog(name).clips["split"].tolist() == splits


@pytest.mark.parametrize(
    ("name", "sources"),
    [
        ("qvhighlights.jsonl", {K: 3}),
        ("openvid.csv", {K: 4, L: 2}),
        ("egovid.csv", {"1b2c3d4e-0000-4aaa-8bbb-123456789abc": 3}),
        ("panda70m_download", {"0000001": 2}),
    ],
)
def test_pieces_share_a_split(catalog, name, sources):
    clips = catalog(name).clips
    assert clips["source"].value_counts().to_dict() == sources
    assert (clips.groupby("source")["split"].nunique() == 1).all()


def test_shots_count_where_their_files_exist(catalog, write):
    write(f"{K}_60_149.mp4")
    found = catalog("shot2story.json")
    assert by_clip(found) == READINGS["shot2story.json"] | {f"{K}_60_149": [GULL]}
    assert set(found.clips["source"]) == {K}


def test_parquet(tmp_path, dataset, refusal):
    pd.read_csv(INPUTS / "one_caption_each.csv")[:2].to_parquet(path := tmp_path / "captions.parquet")
    expected = {"ferry": ["a ferry leaves a stone pier"], "potter": ["a potter trims a clay bowl"]}
    assert by_clip(read_catalog(dataset(captions=path))) == expected
    assert by_clip(read_catalog(dataset(captions=tmp_path))) == expected
    assert "not a readable Parquet file" in refusal(path.read_bytes()[:-20])


def test_bad_spans_stop_a_run_or_are_listed(catalog):
    with pytest.raises(UserError, match=r"(?s)2 problems.*the end \(26.1 s\).*`missing_clips: skip`"):
        catalog("activitynet_reversed.json")
    found = catalog("activitynet_reversed.json", missing_clips="skip")
    assert by_clip(found) == ACTIVITYNET
    assert found.left_out.keys() == {f"v_{K}_28.4_26.1", f"v_{L}_21_21"}


def test_moments_are_refused_with_a_remedy_that_works(catalog):
    with pytest.raises(
        UserError, match=r"'timestamp_sec' gives moments.*`start` and an `end`.*times: ignore"
    ):
        catalog("ego4d.json")
    assert by_clip(catalog("ego4d.json", times="ignore"))["potter"] == ["#C C trims a bowl"]


ONE, SHEET, TWO = "one_caption_each.csv", "caption_and_prediction.csv", "two_systems.csv"


@pytest.mark.parametrize(
    ("predictions", "references", "flags", "bleu4", "cider"),
    [
        (ONE, "references_python_list.csv", [], 100, 500),
        (SHEET, ONE, [], 25.7, 229.4),
        (SHEET, SHEET, [], 25.7, 229.4),
        (TWO, ONE, ["--column", "caption=system_a"], 25.7, 229.4),
        (TWO, ONE, ["--column", "caption=system_b"], 100, 1000),
        (TWO, TWO, ["--column", "caption=system_a", "--reference-column", "caption=system_b"], 25.7, 229.4),
        ("activitynet_results.json", "activitynet_reversed.json", [], 100, 1000),
    ],
)
def test_scores(capsys, monkeypatch, predictions, references, flags, bleu4, cider):
    monkeypatch.chdir(INPUTS)
    assert main(["score", predictions, "--references", references, "--no-meteor", *flags]) == 0
    scores = json.loads(capsys.readouterr().out)["scores"]
    assert (scores["bleu4"], scores["cider"]) == pytest.approx((bleu4, cider), abs=0.05)
