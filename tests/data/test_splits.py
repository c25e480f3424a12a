import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.data.read import read_catalog
from lstm_ls.runtime.errors import UserError


def table(names):
    return "clip,caption\n" + "".join(f"{name},a man runs\n" for name in names)


def splits(catalog):
    return dict(zip(catalog.clips["clip"], catalog.clips["split"], strict=True))


def table_of_sources(sizes):
    rows = (f"{source}x{n},{source},a man runs\n" for source, size in sizes.items() for n in range(size))
    return "clip,source_video,caption\n" + "".join(rows)


def counts(catalog):
    found = Counter(catalog.clips["split"])
    return found["train"], found["validation"], found["test"]


@pytest.fixture
def read_with_videos(write, read, tmp_path):
    """`videos` has each file's content."""

    def make(text, videos, **changes):
        for name, content in videos.items():
            write(f"videos/{name}.mp4", content)
        return read(text, videos=tmp_path / "videos", **changes)

    return make


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([2] * 20, (32, 4, 4)),
        ([1] * 10, (8, 1, 1)),
        ([1] * 57, (45, 6, 6)),
        ([1, 2, 3, 4] * 10, (80, 10, 10)),
        ([60] + [1] * 40, (80, 10, 10)),
        ([100, 1, 1], (100, 1, 1)),
        ([1] * 3, (1, 1, 1)),
        ([1] * 2, (1, 0, 1)),
        ([5], (5, 0, 0)),
    ],
)
def test_a_small_data_set_keeps_the_shares(read, sizes, expected):
    text = table_of_sources({f"{number}film": size for number, size in enumerate(sizes)})
    for seed in range(10):
        catalog = read(text, split={"seed": seed})
        assert counts(catalog) == expected
        assert f"{expected[1]} go to validation and {expected[2]} to test" in catalog.notes[0]


def test_other_shares_are_kept_too(read):
    text = table(f"{number}x" for number in range(200))
    assert counts(read(text, split={"validation": 0.2, "test": 0.05})) == (150, 40, 10)
    assert counts(read(text, split={"validation": 0})) == (180, 0, 20)
    assert counts(read(text, split={"test": 0})) == (180, 20, 0)


@given(st.lists(st.text("abc", min_size=1, max_size=6), min_size=10, max_size=40, unique=True), st.data())
def test_a_new_clip_moves_three_at_most_and_none_from_train_to_test(tmp_path_factory, dataset, names, data):
    path = tmp_path_factory.getbasetemp() / "growing.csv"
    found = []
    for chosen in (names[:-1], data.draw(st.permutations(names))):
        path.write_text(table(chosen))
        found.append(splits(read_catalog(dataset(captions=path))))
    moves = [(split, found[1][clip]) for clip, split in found[0].items() if split != found[1][clip]]
    assert len(moves) <= 3 and ("train", "test") not in moves


def test_the_split_is_the_same_in_every_release(read):
    names = ["-4wsuPCjDBc", "holiday", "猫", *(f"clip{number}" for number in range(12))]
    found = splits(read(table(names)))
    assert "".join(found[name][:2] for name in names) == "trtrvatrtrtetrtrtrtrtetrtrvatr"


@pytest.mark.parametrize("cuts", [",", "0,5"])
def test_copies_share_a_split(read_with_videos, cuts):
    videos = {f"{number}{name}": f"{number:03}" for number in range(20) for name in ("beach", "final")}
    rows = (f"{name},{cuts if 'final' in name else ','},x\n" for name in videos)
    catalog = read_with_videos("video,start,end,caption\n" + "".join(rows), videos)
    by_content = catalog.clips.groupby(catalog.clips["video"].str.extract(r"(\d+)")[0])
    assert (by_content["split"].nunique() == 1).all() and (by_content["source"].nunique() == 1).all()
    assert counts(catalog) == (32, 4, 4)


def test_a_copy_joins_the_sources_of_both_files(read_with_videos):
    videos = {"a_part1": "1", "a_part2": "2", "b_part1": "2", "b_part2": "3", "c": "3", "d": "4"}
    clips = read_with_videos(table(videos), videos).clips
    assert clips["source"].factorize()[0].tolist() == [0, 0, 0, 0, 0, 1]


def test_a_copy_of_a_training_clip_does_not_pull_it_out(read, read_with_videos):
    names = [f"{number}x" for number in range(30)]
    before = splits(read(table(names)))
    trained, tested = (next(name for name in names if before[name] == one) for one in ("train", "test"))
    after = splits(read_with_videos(table(names), {trained: "same", tested: "same"}))
    assert after[trained] == after[tested] == "train"


def test_copies_in_different_given_splits_are_refused(read_with_videos):
    text = "clip,split,caption\nbeach,train,x\nbeach_final,test,x\ncity,test,x\n"
    named = r"line 3: identical videos .* 'beach.mp4' \(train\), 'beach_final.mp4' \(test\)\."
    with pytest.raises(UserError, match=named):
        read_with_videos(text, {"beach": "sea", "beach_final": "sea", "city": "bus"})


def test_a_copy_or_a_piece_without_a_split_takes_the_given_one(read_with_videos):
    rows = [f"{n}a_part1,test,x\n{n}a_part2,,x\n{n}copy,,x\n" for n in range(10)]
    videos = {f"{n}{name}": str(n) for n in range(10) for name in ("a_part1", "copy")}
    assert counts(read_with_videos("clip,split,caption\n" + "".join(rows), videos)) == (0, 0, 30)


def test_validation_that_is_drawn_from_train_keeps_copies_together(read_with_videos):
    videos = {f"{number}{name}": f"{number:03}" for number in range(20) for name in "ab"}
    text = "clip,split,caption\nother,test,x\n" + "".join(f"{name},train,x\n" for name in videos)
    found = splits(catalog := read_with_videos(text, videos))
    assert all(found[f"{number}a"] == found[f"{number}b"] for number in range(20))
    assert counts(catalog) == (36, 4, 1)


def test_a_published_split_stands_whatever_the_files_hold(tmp_path, write, dataset):
    for number in (1, 6513, 7010):
        write(f"video{number}.mp4", "the same")
    sentences = [{"image_id": f"video{number}", "caption": "a man"} for number in (1, 6513, 7010)]
    write("MSR_VTT.json", json.dumps({"annotations": sentences}))
    assert counts(read_catalog(dataset(layout="msrvtt", root=tmp_path, videos=tmp_path))) == (1, 1, 1)


@pytest.mark.parametrize(
    "row", ["{v:_>11}_{n}_99,,,", "film{v}-Scene-00{n},,,", "film{v}.mp4,{n},99,", "{v}x{n},,,film{v}"]
)
def test_clips_of_one_video_stay_together(read, row):
    rows = [row.format(v=v, n=n) + ",a man\n" for v in range(40) for n in range(4)]
    clips = read("video,start,end,source_video,caption\n" + "".join(rows)).clips
    assert (len(clips), clips["source"].nunique(), clips["split"].nunique()) == (160, 40, 3)
    assert (clips.groupby("source")["split"].nunique() == 1).all()


def test_files_that_only_share_a_plain_name_are_not_one_video(read):
    assert read(table(f"day{n}/video.mp4" for n in range(60))).clips["split"].nunique() == 3


def test_an_empty_split_is_named(read):
    assert "There are no validation clips. Add videos" in read(table(["cat", "dog"])).notes[1]


def test_a_given_split_is_kept_and_need_be_given_once(read):
    catalog = read("clip,split,caption\na,Training,x\na,,y\nb,VAL,x\nc,test,x\nd,dev,x\n")
    assert splits(catalog) == {"a": "train", "b": "validation", "c": "test", "d": "validation"}
    assert catalog.notes == ()


def test_validation_comes_out_of_training_where_only_it_is_missing(read):
    text = "clip,split,caption\n" + "".join(f"c{n},{'train' if n < 40 else 'test'},x\n" for n in range(50))
    assert counts(read(text)) == (36, 4, 10)
    assert counts(read(text, split={"validation": 0})) == (40, 0, 10)
