"""Known data sets, and a user's folders."""

import json
import subprocess
import sys

import pytest

import miniatures
from lstm_ls.data.locate import caption_files
from lstm_ls.data.read import read_catalog
from lstm_ls.data.video_index import VideoIndex
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick

MINIATURES = {
    "msvd_shared": ("msvd", 39, 4),
    "msvd_utexas": ("msvd", 39, 1),
    "msvd_huggingface": ("msvd", 39, 3),
    "mvad": ("mvad", 13, 6),
    "lsmdc": ("lsmdc", 14, 3),
    "msrvtt": ("msrvtt", 39, 2),
}
IN_ORDER = ["train"] * 8 + ["validation"] * 2 + ["test"] * 3


def rows(catalog):
    return catalog.captions.merge(catalog.clips)[["clip", "split", "caption"]].to_numpy().tolist()


@pytest.mark.parametrize("below", [".", "unpacked"])
@pytest.mark.parametrize("name", MINIATURES)
def test_a_miniature_reads_and_finds_its_videos(tmp_path, dataset, name, below):
    layout, captions, files = MINIATURES[name]
    videos = [path.relative_to(tmp_path).as_posix() for path in getattr(miniatures, name)(tmp_path / below)]
    settings = dataset(layout=layout, root=tmp_path)
    catalog, index = read_catalog(settings), VideoIndex(videos)
    found = dict(zip(map(index.find, catalog.clips["video"]), catalog.clips["split"], strict=True))
    assert found == dict(zip(videos, IN_ORDER, strict=True))
    assert list(catalog.clips) == ["clip", "alias", "video", "start", "end", "source", "split"]
    assert catalog.clips["clip"].is_monotonic_increasing and catalog.clips["start"].isna().all()
    assert len(catalog.captions) == captions

    needed = caption_files(settings)
    assert len(needed) == files
    for path in {path for path in tmp_path.rglob("*") if path.is_file()} - set(needed):
        path.unlink()
    assert rows(read_catalog(settings)) == rows(catalog)


@pytest.mark.parametrize("layout", ["msvd", "mvad", "lsmdc", "msrvtt", "demo"])
def test_an_absent_root_is_named(tmp_path, dataset, layout):
    settings = dataset(layout=layout, root=tmp_path / "absent")
    assert caption_files(settings) == []
    with pytest.raises(UserError, match="absent"):
        read_catalog(settings)


@pytest.mark.parametrize("name", ["msvd_shared", "mvad", "lsmdc", "msrvtt"])
def test_a_missing_file_is_named(tmp_path, dataset, name):
    getattr(miniatures, name)(tmp_path)
    settings = dataset(layout=MINIATURES[name][0], root=tmp_path)
    for path in caption_files(settings):
        content = path.read_bytes()
        path.unlink()
        with pytest.raises(UserError, match=f"{path.name} cannot be read"):
            read_catalog(settings)
        path.write_bytes(content)


def test_msvds_lists_overrule_the_order_of_names(tmp_path, dataset):
    miniatures.msvd_huggingface(tmp_path)
    (tmp_path / "msvd_val.json").unlink()
    (tmp_path / "raw_data/val_list.txt").rename(tmp_path / "swap")
    (tmp_path / "raw_data/test_list.txt").rename(tmp_path / "raw_data/val_list.txt")
    (tmp_path / "swap").rename(tmp_path / "raw_data/test_list.txt")
    expected = ["train"] * 8 + ["test"] * 2 + ["validation"] * 3
    assert read_catalog(dataset(layout="msvd", root=tmp_path)).clips["split"].tolist() == expected
    own = dataset(captions=tmp_path / "raw_data/AllVideoDescriptions.txt")
    assert read_catalog(own).clips["split"].tolist() == expected


def test_mvads_subtitles_stand_in_for_its_corpus(tmp_path, dataset):
    miniatures.mvad(tmp_path)
    settings = dataset(layout="mvad", root=tmp_path)
    expected = rows(read_catalog(settings))
    (tmp_path / "split/test_split/TestCorpus.txt").write_text("One line.\n")
    with pytest.raises(UserError, match=r"TestList.txt has 3 lines and .*TestCorpus.txt has 1"):
        read_catalog(settings)
    for path in tmp_path.glob("split/*/*Corpus.txt"):
        path.unlink()
    assert rows(read_catalog(settings)) == expected
    assert sum(path.suffix == ".srt" for path in caption_files(settings)) == 3


def test_mvads_lists_may_share_a_folder(tmp_path, dataset):
    miniatures.mvad(tmp_path)
    settings = dataset(layout="mvad", root=tmp_path)
    expected = rows(read_catalog(settings))
    (tmp_path / "lists").mkdir()
    for path in tmp_path.glob("split/*/*List.txt"):
        path.rename(tmp_path / "lists" / path.name)
    assert rows(read_catalog(settings)) == expected


def test_ordinary_subtitles_are_refused(refusal):
    assert "name no clips" in refusal("1\n00:00:01,000 --> 00:00:02,000\nHello.\n")


def test_msrvtt_without_splits_gets_the_standard_one(write, dataset):
    sentences = [{"image_id": f"video{n}", "caption": "a man"} for n in (6512, 6513, 7009, 7010)]
    root = write("MSR_VTT.json", json.dumps({"annotations": sentences})).parent
    clips = read_catalog(dataset(layout="msrvtt", root=root)).clips
    assert clips["split"].tolist() == ["train", "validation", "validation", "test"]


def test_a_folder_of_split_files(tmp_path, write, dataset):
    files = [
        write("captions/test.txt", "c\ta cow\n"),
        write("captions/train.csv", "clip,caption\na,a man\n"),
        write("captions/val/metadata.jsonl", '{"file_name": "b.mp4", "text": "a dog"}\n'),
    ]
    for other in ("captions/README.txt", "captions/~$train.xlsx", "captions/.hidden.csv", "videos/test.mp4"):
        write(other, "Not captions.")
    settings = dataset(captions=tmp_path / "captions", videos=tmp_path / "videos")
    assert caption_files(settings) == files
    expected = [["a", "train", "a man"], ["b", "validation", "a dog"], ["c", "test", "a cow"]]
    assert rows(read_catalog(settings)) == expected
    write("captions/test.txt", "a\ta cow\n")
    with pytest.raises(UserError, match=r"train.csv, line 2: 'a' is in two splits.*test.txt, line 1"):
        read_catalog(settings)


@pytest.mark.parametrize("captions", [None, "videos"])
def test_a_text_file_beside_each_video(tmp_path, write, dataset, captions):
    files = [
        write("videos/a.txt", "A man, running.\r\n\r\n#1 in a race\r\n".encode("utf-16")),
        write("videos/empty.txt"),
        write("videos/train/b c.MOV.txt", '"A train"'),
    ]
    for other in ("a.mp4", "train/b c.MOV", "empty.mp4", "bare.mp4", "todo.txt"):
        write(f"videos/{other}")
    settings = dataset(videos=tmp_path / "videos", captions=captions and tmp_path / captions)
    assert caption_files(settings) == files
    catalog = read_catalog(settings)
    expected = [["a", "A man, running."], ["a", "#1 in a race"], ["b c", '"A train"']]
    assert catalog.captions.to_numpy().tolist() == expected
    notes = "\n".join(catalog.notes)
    assert all(part in notes for part in ("todo.txt", "empty.txt", "No split is given for 2 of 2"))


def test_text_files_need_no_videos_and_their_folders_may_be_splits(tmp_path, write, dataset):
    for name in ("train/a", "train/b", "val/c", "test/d"):
        write(f"{name}.txt", "a man runs")
    clips = read_catalog(dataset(captions=tmp_path)).clips
    assert clips["split"].tolist() == ["train", "train", "validation", "test"]


def test_unlabelled_videos_have_no_caption_files(write, dataset):
    folder = write("videos/a.mp4").parent
    write("videos/README.txt", "Filmed in May.")
    write("videos/a.info.json", '{"id": "a", "description": "Subscribe!"}')
    assert caption_files(dataset(videos=folder)) == []
    with pytest.raises(UserError, match="holds no captions"):
        read_catalog(dataset(videos=folder))


def test_planning_imports_nothing_heavy():
    code = (
        "import sys, lstm_ls.data.video_index; assert 'pydantic' not in sys.modules;"
        "import lstm_ls.data.locate; assert not {'pandas', 'numpy', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
