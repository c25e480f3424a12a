"""From what a caption file calls a clip to its file and its name."""

import math
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.data.read import read_captions, read_catalog
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick

INDEX = VideoIndex(
    [
        *("a.mp4", "cats/1.mp4", "dogs/1.mp4", "deep/er/-b.MOV", "Cafe\u0301 1.avi", "film_00.01.avi"),
        *("twice.mp4", "twice.webm", "case/x.mp4", "case/X.mp4", "old/a.mp4", "again.mp4.mp4"),
    ]
)


@pytest.mark.parametrize(
    ("names", "file"),
    [
        (["a", "a.mp4", "./a.mp4", "a.avi", "A.MP4", "/home/me/clips/a.mp4"], "a.mp4"),
        (["old/a", "C:\\clips\\old\\a.mp4"], "old/a.mp4"),
        (["-b", "-b.mov", "er/-b", "deep\\er\\-b.MOV"], "deep/er/-b.MOV"),
        (["Café 1"], "Cafe\u0301 1.avi"),
        (["film_00.01"], "film_00.01.avi"),
        (["twice.webm", "TWICE.WEBM"], "twice.webm"),
        (["X", "X.avi"], "case/X.mp4"),
        (["again.mp4"], "again.mp4.mp4"),
        (["birds/1.mp4", "film_00", "b", ""], None),
    ],
)
def test_finding(names, file):
    assert [INDEX.find(name) for name in names] == [file] * len(names)


@pytest.mark.parametrize("name", ["1", "1.mp4", "twice"])
def test_a_tie_is_an_error(name):
    with pytest.raises(UserError, match="could be any of"):
        INDEX.find(name)


PARTS = st.lists(st.sampled_from(["a", "A", "b.c", "-d e"]), min_size=1, max_size=3).map("/".join)


@given(st.sets(st.tuples(PARTS, st.sampled_from([".mp4", ".AVI"])), min_size=1))
def test_a_path_without_its_suffix_finds_its_own_file_or_is_a_tie(files):
    index = VideoIndex(bare + suffix for bare, suffix in files)
    for bare, suffix in files:
        if sum(other == bare for other, _ in files) == 1:
            assert index.find(bare) == bare + suffix
        else:
            with pytest.raises(UserError):
                index.find(bare)


@pytest.fixture
def videos(write, tmp_path):
    def make(*names):
        for name in names:
            write(f"videos/{name}")
        return tmp_path / "videos"

    return make


@pytest.mark.parametrize("present", [True, False])
def test_id_file_name_and_path_give_one_clip(read, videos, present):
    text = "clip,caption\nrex,one\nrex.mp4,two\ndogs/rex.mp4,three\n.\\dogs\\rex,four\n"
    catalog = read(text, videos=videos("dogs/rex.mp4" if present else "other.mp4"))
    assert catalog.clips[["clip", "video"]].to_numpy().tolist() == [["rex", "dogs/rex.mp4"]]
    assert catalog.captions["caption"].tolist() == ["one", "two", "three", "four"]


@pytest.mark.parametrize("present", [True, False])
def test_files_of_one_name_keep_their_folders(pairs, refusal, videos, present):
    folder = videos("cats/1.mp4", "dogs/1.mp4") if present else None
    text = "clip,caption\ncats/1.mp4,a cat\ndogs/1.mp4,a dog\n"
    assert pairs(text, videos=folder) == [("cats/1", "a cat"), ("dogs/1", "a dog")]
    assert "line 4: '1' could be" in refusal(text + "1,which\n", videos=folder)


def test_two_paths_are_not_merged_into_one_file(refusal, videos):
    assert "both lead to 1.mp4" in refusal(
        "clip,caption\ncats/1.mp4,a\ndogs/1.mp4,b\n", videos=videos("1.mp4")
    )


def test_zeros_that_a_spreadsheet_dropped_are_restored_where_that_is_safe(pairs, videos):
    folder = videos("007.mp4", "008.mp4")
    assert pairs("clip,caption\n7,a\n8,b\n008,c\n", videos=folder) == [("007", "a"), ("008", "c"), ("8", "b")]


def test_the_id_zero_finds_its_padded_file(pairs, videos):
    assert pairs("clip,caption\n0,a\n", videos=videos("000.mp4")) == [("000", "a")]


def test_cut_clips_are_named_by_their_times(read):
    catalog = read(
        "video,start,end,caption\ntalk.mp4,0:05,12.50,a\ntalk,5,12.5,b\ntalk,,3,c\ntalk,60,,d\ntalk,0,,e\n"
    )
    clips = catalog.clips.fillna(math.inf)[["clip", "start", "end"]].to_numpy().tolist()
    assert clips == [
        ["talk", math.inf, math.inf],
        ["talk_0_3", 0, 3],
        ["talk_5_12.5", 5, 12.5],
        ["talk_60_end", 60, math.inf],
    ]
    assert set(catalog.clips["source"]) == {"talk"}
    assert catalog.captions["caption"].tolist() == ["e", "c", "a", "b", "d"]


def test_a_file_that_is_already_cut_is_not_cut_again(read, videos):
    clip = read("video,start,end,caption\ntalk,5,15,a\n", videos=videos("talk_5_15.avi")).clips.iloc[0]
    assert (clip["clip"], clip["video"], math.isnan(clip["start"])) == ("talk_5_15", "talk_5_15.avi", True)


def test_files_that_are_already_cut_keep_their_source(read, videos):
    folder = videos("talk_5_15.avi", "talk_20_30.avi")
    clips = read("video,start,end,caption\ntalk,5,15,a\ntalk.mp4,20,30,b\n", videos=folder).clips
    assert clips["source"].tolist() == ["talk", "talk"]


def test_a_link_to_a_folder_renames_no_caption_beside_a_video(dataset, videos, write):
    folder = videos("raw/rex.mp4")
    write("videos/raw/rex.txt", "a dog runs")
    (folder / "latest").symlink_to("raw")
    assert read_catalog(dataset(videos=folder)).clips["video"].tolist() == ["raw/rex.mp4"]


def test_a_listed_video_that_is_cut_is_not_left_out(dataset, write):
    write("captions/train_list.txt", "talk1\ntalk2\n")
    folder = write("captions/cuts.csv", "video,start,end,caption\ntalk1,5,10,a man\n").parent
    notes = read_catalog(dataset(captions=folder)).notes
    assert "Clips without any caption left out: 1 (talk2)" in notes


def test_a_cut_may_not_take_another_clips_name(refusal):
    assert "name of another clip" in refusal("video,start,end,caption\ntalk,5,15,a\ntalk_5_15,,,b\n")


def test_a_path_or_a_coco_id_stays_as_an_alias(write):
    assert read_captions(write("a.csv", "clip,caption\ncats/1.mp4,x\n")).iloc[0].tolist() == [
        "1",
        "cats/1",
        "x",
    ]
    coco = '{"images": [{"id": 4, "file_name": "a.mp4"}], "annotations": [{"image_id": 4, "caption": "x"}]}'
    assert read_captions(write("a.json", coco)).iloc[0].tolist() == ["a", "4", "x"]


def test_the_id_n_a_is_not_a_file_in_a_folder(pairs, videos):
    assert pairs("clip,caption\nN/A,x\nA,y\n", videos=videos("A.mp4")) == [("A", "y"), ("N/A", "x")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_a_path_that_is_not_utf8_gets_a_message(refusal, videos):
    assert "is not UTF-8. Rename it" in refusal("clip,caption\na,x\n", videos=videos("caf\udce9/a.mp4"))
