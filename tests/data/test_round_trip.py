"""Any table of clips, times and captions is read back the same from each format."""

import csv
import io
import json
from itertools import groupby

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lstm_ls.captioning.segments import Result
from lstm_ls.cli import caption, main
from lstm_ls.collection.export_manifest import ExportManifest
from lstm_ls.collection.exports import Export
from lstm_ls.collection.table import Scene, as_rows
from lstm_ls.data.read import read_catalog
from lstm_ls.scoring.matching import pair_files
from lstm_ls.storage.spreadsheets import write_csv
from videofiles import plain_frames, write_video

NAMES = ["a.mp4", "a.mkv", "007.mp4", "=b.mp4", "x;=1+1;.mp4", "in/猫 1.mov", "in/c.d.mp4"]
PIECES = [*"aé猫,;'\"=-+@&<>#[]{}|", "-->", "1 --> 2", "<i>", "&amp;", "{\\an8}", "NOTE", "12", " ", " "]
CAPTIONS = st.tuples(*[st.lists(st.sampled_from(PIECES), max_size=3).map("".join)] * 2).map(
    lambda ends: " ".join(f"{ends[0]}man runs{ends[1]}".split())
)
TIMES = st.tuples(st.integers(0, 4_000_000), st.integers(1, 60_000)).map(
    lambda t: (t[0] / 1000, sum(t) / 1000)
)
TABLES = st.dictionaries(st.tuples(st.sampled_from(NAMES), TIMES), CAPTIONS, min_size=1, max_size=6).map(
    lambda found: [Scene(video, *times, caption=text) for (video, times), text in sorted(found.items())]
)
COLUMNS = ["video", "start", "end", "caption"]


def records(scenes):
    return [{name: getattr(scene, name) for name in COLUMNS} for scene in scenes]


def parallel(scenes):
    groups = ((video, list(own)) for video, own in groupby(scenes, lambda scene: scene.video))
    return [
        {"video": video, "timestamps": [[s.start, s.end] for s in own], "captions": [s.caption for s in own]}
        for video, own in groups
    ]


def delimited(rows, separator):
    table = csv.DictWriter(text := io.StringIO(), list(rows[0]), delimiter=separator)
    table.writeheader()
    table.writerows(rows)
    return text.getvalue()


def workbook(scenes, path):
    book = openpyxl.Workbook()
    for row in (COLUMNS, *(one.values() for one in records(scenes))):
        book.active.append(list(row))
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(path)


def results(scenes):
    return [Result(one.video, one.start, one.end, one.caption) for one in scenes]


TEXTS = {
    "tsv": lambda scenes: delimited(records(scenes), "\t"),
    "lists in cells": lambda scenes: delimited(parallel(scenes), ","),
    "json": lambda scenes: json.dumps(records(scenes)),
    "json by name": lambda scenes: json.dumps({one.pop("video"): one for one in parallel(scenes)}),
    "json lines of events": lambda scenes: "\n".join(
        json.dumps({"video": s.video, "events": [{"segment": [s.start, s.end], "sentence": s.caption}]})
        for s in scenes
    ),
    "caption's text": lambda scenes: "".join(caption._text(one, "text", 1) for one in results(scenes)),
    "caption's json": lambda scenes: json.dumps(list(map(caption._record, results(scenes)))),
}
FILES = {
    "xlsx": workbook,
    "parquet": lambda scenes, path: pd.DataFrame(parallel(scenes)).to_parquet(path),
    "captions.csv": lambda scenes, path: write_csv(
        path,
        as_rows(
            [
                *(one._replace(speech="so it is said") for one in scenes),
                Scene("z.mp4", None, None, error="bad"),
            ],
            [*COLUMNS, "error", "warning", "speech", "by"],
        ),
    ),
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("videos")).joinpath("in").mkdir()
    for name in NAMES:
        (folder / name).touch()
    return folder


def written(scenes, form, folder, videos):
    if form in TEXTS:
        (path := folder / "table").write_text(TEXTS[form](scenes), encoding="utf-8")
    elif form in FILES:
        FILES[form](scenes, path := folder / "table")
    else:
        # A rejected scene is not written, but lets the export know of each video.
        known = sorted([*scenes, *(Scene(name, 0, 0) for name in NAMES)], key=lambda one: one.video)
        Export(videos, known, [], ExportManifest(path := folder, "", form), 1, 20).write(form)
    return path


def assert_scored_as(path, scenes, folder):
    (references := folder / "a.json").write_text(json.dumps(records(scenes)))
    paired = pair_files(path, references)
    assert {clip: [text] for clip, text in paired.predictions.items()} == paired.references
    assert len(paired.predictions) == len(scenes)


@pytest.mark.parametrize("form", [*TEXTS, *FILES, "vtt", "srt", "csv"])
@settings(max_examples=15)
@given(scenes=TABLES)
def test_a_table_comes_back(tmp_path_factory, dataset, videos, form, scenes):
    path = written(scenes, form, tmp_path_factory.mktemp("written"), videos)
    catalog = read_catalog(dataset(captions=path, videos=videos))
    found = catalog.clips.merge(catalog.captions)[COLUMNS].itertuples(index=False, name=None)
    assert sorted(found) == [(*one[:3], one.caption) for one in scenes]
    assert_scored_as(path, scenes, tmp_path_factory.mktemp("references"))


@pytest.mark.parametrize(
    "form", ["tsv", "json", "caption's text", "caption's json", "xlsx", "captions.csv", "csv"]
)
@settings(max_examples=15)
@given(captions=st.dictionaries(st.sampled_from(NAMES[1:]), CAPTIONS, min_size=1))
def test_whole_videos_come_back(tmp_path_factory, dataset, videos, form, captions):
    """Not a.mp4 beside a.mkv, which `score`, having no videos, takes for one clip."""
    scenes = [Scene(video, None, None, caption=text) for video, text in sorted(captions.items())]
    path = written(scenes, form, tmp_path_factory.mktemp("written"), videos)
    catalog = read_catalog(dataset(captions=path, videos=videos))
    found = catalog.clips.merge(catalog.captions)
    assert dict(zip(found["video"], found["caption"], strict=True)) == captions
    assert found["start"].isna().all() and found["end"].isna().all()
    assert_scored_as(path, scenes, tmp_path_factory.mktemp("references"))


@pytest.mark.parametrize("form", ["txt", "jsonl"])
def test_exported_clips_come_back(tmp_path, dataset, capsys, form):
    write_video(tmp_path / "videos/in/my film.mp4", plain_frames(90, 20))
    texts = ["=A man runs. He falls --> down", "['a' <b> & \"c\""]
    scenes = [
        Scene("in/my film.mp4", n, n + 1, str(n), caption=text, by="model") for n, text in enumerate(texts)
    ]
    Export(
        tmp_path / "videos",
        scenes,
        ["speech", "by"],
        ExportManifest(out := tmp_path / "out", "", form),
        1,
        60,
    ).write(form)
    catalog = read_catalog(dataset(videos=out))
    expected = [[f"in_my_film-Scene-00{n}", text] for n, text in enumerate(texts, 1)]
    assert catalog.captions.to_numpy().tolist() == expected and catalog.clips["source"].nunique() == 1
    (references := tmp_path / "references.json").write_text(json.dumps(dict(expected)))
    assert main(["score", str(out), "--references", str(references), "--no-meteor"]) == 0
    assert json.loads(capsys.readouterr().out)["scores"]["rouge_l"] == pytest.approx(100)


@pytest.mark.parametrize("separator", ",;")
def test_no_separator_finds_a_formula(tmp_path, separator):
    write_csv(path := tmp_path / "a.csv", [COLUMNS, ["x;=1+1;.mp4", 0, 1, "a;=2+2;"]])
    (_, row) = csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=separator)
    assert row[0].startswith("x;=1+1;.mp4") and not any(cell.startswith("=") for cell in row)
