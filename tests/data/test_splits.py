import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.config.settings import Split
from lstm_ls.data.read import read_catalog
from lstm_ls.data.splits import draw_split

SHARES = Split(validation=0.1, test=0.1, seed=0)


def table(names):
    return "clip,caption\n" + "".join(f"{name},a man runs\n" for name in names)


def splits(catalog):
    return dict(zip(catalog.clips["clip"], catalog.clips["split"], strict=True))


@given(st.lists(st.text("abc123_", min_size=1, max_size=6), min_size=2, max_size=40, unique=True), st.data())
def test_new_clips_move_no_old_one(tmp_path_factory, dataset, names, data):
    path = tmp_path_factory.getbasetemp() / "growing.csv"
    found = []
    for chosen in (names[: len(names) // 2], data.draw(st.permutations(names))):
        path.write_text(table(chosen))
        found.append(splits(read_catalog(dataset(captions=path))))
    assert found[0].items() <= found[1].items()


def test_the_split_is_the_same_in_every_release():
    sources = ["-4wsuPCjDBc", "holiday", "猫", *(f"clip{number}" for number in range(12))]
    assert "".join(draw_split(source, SHARES)[:2] for source in sources) == "trtrvatrtrvatrtrtrtrtetrtrvatr"


def test_the_shares_are_met():
    shares = Split(validation=0.2, test=0.05, seed=3)
    counts = Counter(draw_split(f"{number}x", shares) for number in range(10_000))
    assert counts == pytest.approx({"train": 7500, "validation": 2000, "test": 500}, rel=0.12)


@given(st.sampled_from(["", "clip_", "IMG_"]), st.integers(0, 9000), st.integers(0, 1000))
def test_sixty_numbered_clips_always_fill_every_split(prefix, first, seed):
    shares = SHARES.model_copy(update={"seed": seed})
    counts = Counter(draw_split(f"{prefix}{first + number:03}", shares) for number in range(60))
    assert 4 <= counts["validation"] <= 8 and 4 <= counts["test"] <= 8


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


def test_an_empty_split_is_named_with_a_seed_that_mends_it(read):
    text = table(["cat", "dog", "fox", "hen", "owl", "pig"])
    (note,) = (note for note in read(text).notes if note.startswith("There are no"))
    seed = int(re.search(r"split.seed: (\d+)", note)[1])
    assert read(text, split={"seed": seed}).clips["split"].nunique() == 3


def test_a_given_split_is_kept_and_need_be_given_once(read):
    catalog = read("clip,split,caption\na,Training,x\na,,y\nb,VAL,x\nc,test,x\nd,dev,x\n")
    assert splits(catalog) == {"a": "train", "b": "validation", "c": "test", "d": "validation"}
    assert catalog.notes == ()


def test_validation_comes_out_of_training_where_only_it_is_missing(read):
    text = "clip,split,caption\n" + "".join(f"c{n},{'train' if n < 40 else 'test'},x\n" for n in range(50))
    counts = Counter(splits(read(text)).values())
    assert counts["test"] == 10 and 3 <= counts["validation"] <= 5
    assert Counter(splits(read(text, split={"validation": 0})).values()) == {"train": 40, "test": 10}
