"""A clip and its reversed or mirrored twin share a source, a split and a fold."""

import numpy as np
import pytest
from PIL import Image

from lstm_ls.data import twins
from lstm_ls.data.entries import Findings
from lstm_ls.data.read import read_catalog
from lstm_ls.data.selections import Part, fold
from lstm_ls.data.twins import TwinSearch
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.miniature import miniature
from lstm_ls.video.requests import Span
from videofiles import plain_frames, write_video

GROUPS = [["a.mp4", "z.mp4"], ["b.mp4", "y.avi"], ["c.mp4", "w.mp4", "x.mp4"]]


def filmed(row, width=16, count=24):
    """A box that crosses part of one backdrop, as a fixed camera sees it."""
    backdrop = Image.fromarray(np.random.default_rng(0).integers(20, 120, (4, 4, 3), np.uint8))
    frames = np.array([backdrop.resize((128, 96), Image.Resampling.BICUBIC)] * count)
    for number, frame in enumerate(frames):
        frame[row : row + 16, 3 * number + 16 - width // 2 : 3 * number + 16 + width // 2] = 220
    return frames


def halved(frames):
    return np.array([Image.fromarray(frame).reduce(2) for frame in frames])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    a, b, c, d = (filmed(row) for row in (0, 20, 40, 60))
    notched = d.copy()
    notched[11:15, 80:86, 40:48] = 255
    clips = {
        **{"a": a, "b": b, "c": c, "d": d},
        "z": np.concatenate([a[-1:], a[::-1]]),  # with a repeated frame, as ffmpeg may write it
        "x": halved(c[::-1, :, ::-1]),
        "w": c[::-1],
        "another take": filmed(8)[:, :, ::-1],
        "another detail": np.concatenate([d[:10], notched[[11, 11, 12, 13]], d[14:]])[::-1],
        "still": plain_frames(90),
        "still too": plain_frames(91),
    }
    for name, frames in clips.items():
        write_video(folder / f"{name}.mp4", np.ascontiguousarray(frames), options={"crf": "18"})
    write_video(folder / "y.avi", np.ascontiguousarray(b[:, :, ::-1]), codec="mpeg4", rate=25)
    (folder / "broken.mp4").write_text("no video")
    return folder


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    return TwinSearch(1, 60, tmp_path_factory.mktemp("cache"))


@pytest.fixture
def catalog(folder, search, write, dataset):
    def make(header, rows, **changes):
        text = "\n".join([f"{header},caption", *(f"{row},x" for row in rows)])
        return read_catalog(dataset(captions=write("captions.csv", text), videos=folder, **changes), search)

    return make


def test_twins_are_found_by_content_and_clips_that_only_look_alike_are_not(folder, search):
    assert search.find(folder, [file.name for file in folder.iterdir()], Findings()) == GROUPS


def test_twins_share_a_source_and_a_drawn_split(catalog):
    found = catalog("clip", "abcdwxyz")
    for column in ("source", "split"):
        of = dict(zip(found.clips["clip"], found.clips[column], strict=True))
        assert of["a"] == of["z"] and of["b"] == of["y"] and of["c"] == of["w"] == of["x"]
    assert found.clips["source"].nunique() == 4 and found.clips["split"].nunique() == 3
    assert "reversed or mirrored videos, each kept in one split: 3 (a.mp4 = z.mp4;" in found.notes[-1]


def test_without_twins_the_catalog_is_as_without_the_search(catalog, folder, dataset, tmp_path):
    found = catalog("clip", ["a", "b", "c", "d", "another take", "still", "still too"])
    assert found.clips.equals(read_catalog(dataset(captions=tmp_path / "captions.csv", videos=folder)).clips)


def test_a_twin_takes_the_given_split_and_two_given_splits_are_refused(catalog):
    assert catalog("clip,split", ["a,test", "b,val", "z,"]).clips["split"].tolist()[::2] == ["test", "test"]
    with pytest.raises(UserError, match=r"reversed or mirrored .* 'a.mp4' \(train\), 'z.mp4' \(test\)\."):
        catalog("clip,split", ["a,train", "z,test"])


def test_folds_of_one_source_keep_twins_together(catalog):
    found = catalog(
        "clip,source,split", [f"{name},film,train" for name in "abcdwxyz"], columns={"source": "source"}
    )
    part = Part(found.clips.assign(key=found.clips["clip"]), found.captions)
    held_out = ["".join(fold(part, number, 2).clips.query("split == 'test'")["clip"]) for number in range(2)]
    assert held_out == ["abyz", "cdwx"]


def test_a_file_is_decoded_once_until_it_changes(tmp_path, monkeypatch):
    search, asked, ask = TwinSearch(1, 60, tmp_path / "cache"), [], twins.ask_of_clips

    def noting(action, spans, *arguments, **options):
        asked.append([span.path.name for span in spans])
        return ask(action, spans, *arguments, **options)

    monkeypatch.setattr(twins, "ask_of_clips", noting)
    names = [write_video(tmp_path / f"{row}.mp4", filmed(row)).name for row in (0, 40)]
    assert search.find(tmp_path, names, Findings()) == []
    write_video(tmp_path / "40.mp4", filmed(0)[::-1])
    assert search.find(tmp_path, names, Findings()) == [names]
    assert asked == [names, ["40.mp4"]]


def test_a_search_that_runs_out_of_time_says_so(folder, search):
    hurried, findings = TwinSearch(1, 60, search.cache_dir, seconds=-1), Findings()
    assert hurried.find(folder, GROUPS[0], findings) == []
    assert findings.notes[0].startswith("Only 1 of 2 videos were searched")


def test_a_video_that_is_stored_sideways_is_shrunk_upright(folder, tmp_path):
    sideways = np.ascontiguousarray(np.rot90(filmed(0), -1, (1, 2)))
    file = write_video(tmp_path / "a.mp4", sideways, prepare=lambda stream: stream.set_display_rotation(90))
    found, expected = (miniature(Span(one), *twins.REQUEST)[0] for one in (file, folder / "a.mp4"))
    assert np.abs(found - expected).max() < 5


def test_a_long_video_is_not_shrunk(folder):
    assert miniature(Span(folder / "a.mp4"), twins.MEANS, twins.MIDDLE, 2) is None
