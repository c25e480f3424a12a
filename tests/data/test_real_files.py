"""Real MSVD captions, in the forms in which they circulate."""

import csv
import json
from collections import Counter

import pytest

from lstm_ls.data.entries import Findings
from lstm_ls.data.formats import read_file
from lstm_ls.data.formats.document import Options
from lstm_ls.data.read import read_captions, read_catalog

LISTS = {"train_list.txt": 1200, "val_list.txt": 100, "test_list.txt": 670}
# The number of captions, and each one's clip by the plainest reading of the file.
FILES = {
    "coco_val.json": (4291, lambda file: [str(a["image_id"]) for a in json.load(file)["annotations"]]),
    "videodatainfo_val.json": (4291, lambda file: [s["video_id"] for s in json.load(file)["sentences"]]),
    "course_testing_label.json": (
        1674,
        lambda file: [r["id"][:-4] for r in json.load(file) for _ in r["caption"]],
    ),
    "microsoft_corpus_val.csv": (
        4291,
        lambda file: ["_".join(row[1:4]) for row in list(csv.reader(file))[1:]],
    ),
    "name_space_caption_val.txt": (4290, lambda file: [line.split()[0] for line in file]),
}


def test_no_file_is_left_untested(shared):
    assert {path.name for path in (shared / "caption-formats").iterdir()} == {*FILES, *LISTS}


@pytest.mark.parametrize("name", FILES)
def test_counts(shared, dataset, name):
    path, (count, clips_in) = shared / "caption-formats" / name, FILES[name]
    catalog = read_catalog(dataset(captions=path))
    assert (len(catalog.clips), len(catalog.captions)) == (100, count)
    with path.open(encoding="utf-8", newline="") as file:
        assert Counter(catalog.captions["clip"]) == Counter(clips_in(file))


@pytest.mark.parametrize("name", LISTS)
def test_lists(shared, name):
    path = shared / "caption-formats" / name
    names = [entry.name for entry in read_file(path, Options(), Findings())]
    assert names == path.read_text().split() and len(names) == LISTS[name]


@pytest.mark.parametrize("name", ["coco_val.json", "videodatainfo_val.json"])
def test_numbers_from_zero_map_to_the_right_clips(shared, name):
    mapped = read_captions(shared / "caption-formats" / name, shared / "msvd/youtube_mapping.txt")
    named = read_captions(shared / "caption-formats/microsoft_corpus_val.csv")
    assert Counter(mapped["clip"]) == Counter(named["clip"])


@pytest.mark.parametrize("system", ["scn", "stat", "soft_attention"])
def test_published_captions(shared, system):
    table = read_captions(shared / f"published-captions/{system}.tsv", keep_empty=True)
    assert table["clip"].tolist() == (shared / "caption-formats/test_list.txt").read_text().split()


def test_msvd_has_the_standard_split_with_or_without_split_files(shared, dataset, write):
    catalog = read_catalog(dataset(layout="msvd", root=shared / "msvd"))
    clips = catalog.clips
    counts = catalog.captions.merge(clips)["split"].value_counts().to_dict()
    assert counts == {"train": 48_774, "validation": 4_290, "test": 27_763}
    for split, name in zip(("train", "validation", "test"), LISTS, strict=True):
        listed = (shared / "caption-formats" / name).read_text().split()
        assert clips.loc[clips["split"] == split, "clip"].tolist() == listed

    root = write(
        "AllVideoDescriptions.txt", "".join(f"{clip} a man\n" for clip in clips["clip"][::-1])
    ).parent
    assert read_catalog(dataset(layout="msvd", root=root)).clips.equals(clips)
