"""What an export with a selection takes, counts and removes."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from films import write_film
from lstm_ls.api import exporting
from lstm_ls.api.collection import Collection
from lstm_ls.api.searching import Found
from lstm_ls.collection.duplicates import without_copies
from lstm_ls.collection.search import Hit
from lstm_ls.collection.table import Scene, write_scenes
from lstm_ls.features.spec import MOTION_SPEC
from lstm_ls.storage.digests import digest
from takes import take
from videofiles import frames_of, plain_frames, write_video

MUTE, SPOKEN, OTHER = SCENES = [
    Scene("a.mp4", start, start + 0.2, digest(caption, 32), digest(caption), caption, "model", **more)
    for start, caption, more in [
        (0.0, "Mute", {}),
        (0.2, "Spoken", {"speech": "open the window", "duplicate_of": "a.mp4#t=0.0,0.2"}),
        (0.4, "Other", {}),
    ]
]


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Return a function that exports SCENES, of which a query matches the `good` ones in that order."""
    write_film(tmp_path / "videos/a.mp4", [("red", 6)])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(exporting, "usable_cores", lambda: 1)
    monkeypatch.setattr(Collection, "require_index", lambda _: None)
    monkeypatch.setattr(Collection, "warn_if_stale", lambda _, of_index: None)

    def run(form, good=(), scenes=SCENES, section=None, prune=False, **options):
        config = {"datasets": {"custom": {"videos": "videos", "scenes": True}}, "export": section or {}}
        collection = Collection.open(config, None)
        write_scenes(collection.table, scenes, {}, {"has_speech": True})

        def search(_, query, top, among):
            found = without_copies(one for one in [*good, *SCENES] if one.vector_id in among)
            return Found([Hit(one, 0, one in good) for one in found[:top]], [])

        monkeypatch.setattr(exporting, "search", search)
        return exporting.export(collection, {"format": form, "to": "out", **options}, prune=prune)

    return run


def test_a_query_takes_a_copy_whose_own_speech_matches(export):
    selection = export("csv", [SPOKEN], query="open the window", top=5).selection
    assert list(selection.chosen) == [SPOKEN]
    assert selection.left_out == {MUTE: "duplicates", OTHER: "query"}


def test_a_good_match_beyond_the_top_is_counted_as_that(export):
    selection = export("csv", [OTHER, MUTE], query="red", top=1).selection
    assert selection.left_out == {SPOKEN: "duplicates", MUTE: "top"}


def test_removed_clips_are_counted_and_leave_the_table_of_the_other_format(export, tmp_path):
    assert "Removed" not in " ".join(export("jsonl", prefix="ohwx").messages())
    assert "Removed 2 files of an earlier export" in " ".join(export("txt", top=1).messages())
    rows = [json.loads(line) for line in (tmp_path / "out/metadata.jsonl").read_text().splitlines()]
    assert [(row["file_name"], row["caption"]) for row in rows] == [("a-Scene-001.mp4", "ohwx Mute")]
    assert [clip.name for clip in (tmp_path / "out").glob("*.mp4")] == ["a-Scene-001.mp4"]


def contents(folder):
    """Return each visible file's bytes, and the inode that shows whether it was written again."""
    return {file.name: (file.read_bytes(), file.stat().st_ino) for file in folder.glob("[!.]*")}


@pytest.fixture
def two_videos(export, tmp_path):
    shutil.copy(tmp_path / "videos/a.mp4", tmp_path / "videos/new.mp4")
    return [MUTE, OTHER, Scene("new.mp4", 0.0, 0.4, digest("New", 32), digest("New"), "New", "model")]


@pytest.mark.parametrize(("form", "to"), [("srt", "videos"), ("vtt", "out"), ("txt", "out")])
def test_naming_a_video_leaves_the_files_of_others_alone(export, two_videos, tmp_path, form, to):
    export(form, scenes=two_videos[:2], to=to, prefix="ohwx" * (form == "txt"))
    before = contents(tmp_path / to)
    for prune in (False, True):
        done = export(form, scenes=two_videos, to=to, video="new.mp4", prune=prune)
        assert before.items() < contents(tmp_path / to).items()
        assert "Left 2 other scenes of an earlier export unchanged." in done.messages()
    export(form, scenes=two_videos[2:], to=to, video="new.mp4")
    assert before.items() < contents(tmp_path / to).items()
    assert export(form, scenes=two_videos[2:], to=to, video="new.mp4", prune=True).export.removed


@pytest.mark.parametrize(("form", "name"), [("jsonl", "metadata.jsonl"), ("csv", "scenes.csv")])
def test_naming_a_video_leaves_the_rows_of_others_alone(export, two_videos, tmp_path, form, name):
    export(form, scenes=two_videos[:2], prefix="ohwx" * (form == "jsonl"))
    before = (tmp_path / "out" / name).read_text().splitlines()
    assert not export(form, scenes=two_videos, video="new.mp4").export.removed
    *others, new = (tmp_path / "out" / name).read_text().splitlines()
    assert others == before and "New" in new


def test_no_selection_removes_subtitles_from_beside_the_videos_but_a_rejection_does(
    export, two_videos, tmp_path
):
    export("srt", scenes=two_videos, to="videos")
    before = contents(tmp_path / "videos")
    export("srt", scenes=two_videos, to="videos", top=1, prune=True)
    assert contents(tmp_path / "videos") == before
    export("srt", scenes=[MUTE, OTHER._replace(by="rejected"), two_videos[2]], to="videos", seconds="0.3-")
    text = (tmp_path / "videos/a.srt").read_text()
    assert "Mute" in text and "Other" not in text


def test_the_other_format_of_clips_follows_the_section_in_its_folder(export, tmp_path):
    section = {"format": "txt", "to": "out", "size": "16x16", "seconds": "0.15-", "prefix": "ohwx"}
    scenes = [MUTE, SPOKEN._replace(end=0.3)]
    export("txt", scenes=scenes, section=section)
    before = contents(out := tmp_path / "out")
    export("jsonl", scenes=scenes, section=section, to=out)
    assert (after := contents(out)).pop("metadata.jsonl") and after == before
    export("jsonl", scenes=[*scenes, OTHER], section=section)
    assert (out / "a-Scene-003.txt").read_text() == "ohwx Other\n"
    assert len(export("jsonl", scenes=scenes, section=section, to="elsewhere").export.written) == 2


@pytest.mark.parametrize("rule", ["text", "static"])
def test_a_joined_scene_is_judged_by_the_shot_that_is_its_clip(export, tmp_path, monkeypatch, rule):
    frames = [plain_frames(255, 19), take(1, 15, 2), take(2, 19, 2), take(3, 15, 2)]
    write_video(tmp_path / "videos/a.mp4", np.concatenate(frames))
    card = MUTE._replace(start=0.0, end=3.4, motion=0.1, shots="[[0, 1.9], [1.9, 3.4]]")
    moving = OTHER._replace(start=3.4, end=6.8, motion=0.1, shots="[[3.4, 5.3], [5.3, 6.8]]")
    index = SimpleNamespace(
        backbone=MOTION_SPEC, title_cards=lambda _: set(), shows_title_card=lambda pixels: pixels.min() > 200
    )
    monkeypatch.setattr(exporting, "open_index", lambda _: index)
    assert export("txt", scenes=[card, moving], skip=rule).selection.left_out == {card: rule}
    assert [len(frames_of(clip)) for clip in (tmp_path / "out").glob("*.mp4")] == [19]
    assert not export("csv", scenes=[card, moving], skip=rule).selection.left_out
