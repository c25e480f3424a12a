"""Which scenes are copies of each other."""

import cv2
import numpy as np
import pytest

from lstm_ls.collection import duplicates
from lstm_ls.collection.duplicates import with_duplicates
from lstm_ls.collection.table import Scene, open_table, write_scenes
from lstm_ls.features.motion import motion_features
from movingpictures import camera_frames, with_subject
from videofiles import sample, write_video

LOOK, ALIKE, OTHER = np.array([[1, 0, 0], [0.95, 0.312, 0], [0, 0, 1]], np.float32)


@pytest.fixture(scope="module")
def movements(tmp_path_factory):
    """A take, its small copy, and another take from the same fixed camera."""
    take = with_subject(camera_frames("static"))
    small = write_video(
        tmp_path_factory.mktemp("copy") / "a.webm", [cv2.resize(one, (96, 72)) for one in take]
    )
    pixels = {
        "take": take[:, None],
        "copy": sample(small, 25, size=(96, 128)).pixels,
        "other": take[::-1, None],
    }
    return {name: motion_features(one) for name, one in pixels.items()}


@pytest.mark.parametrize(
    ("changes", "picture", "movement", "original"),
    [
        ({}, ALIKE, "copy", "z.mp4#t=1.0,3.5"),
        ({}, LOOK, "other", None),
        ({}, OTHER, "copy", None),
        ({"end": 9}, LOOK, "copy", None),
        ({"speech": "and now the weather"}, LOOK, "copy", None),
        ({"speech": "Good evening, all of you."}, LOOK, "copy", "z.mp4#t=1.0,3.5"),
    ],
    ids=["copy", "same camera", "same movement", "longer", "other speech", "same speech"],
)
def test_a_copy_looks_moves_and_lasts_as_its_better_original(movements, changes, picture, movement, original):
    scenes = [
        Scene("a.mp4", 0, 2.6, "copy", size=100, motion=0.1)._replace(**changes),
        Scene("z.mp4", 1.0, 3.5, "take", size=900, motion=0.1, speech="good evening to all of you"),
    ]
    found = with_duplicates(
        scenes, {"take": LOOK, "copy": picture}, (movements | {"copy": movements[movement]}).get
    )
    assert [scene.duplicate_of for scene in found] == [original, None]


def test_all_copies_of_a_still_name_one_original_across_blocks(monkeypatch):
    monkeypatch.setattr(duplicates, "BLOCK", 3)
    scenes = [Scene("a.mp4", 2 * n, 2 * n + 2 - n / 100, f"{n}", motion=0) for n in range(20)]
    pictures = {f"{n}": ALIKE if n == 7 else LOOK for n in range(20)}
    found = [scene.duplicate_of for scene in with_duplicates(scenes, pictures, {}.get)]
    assert found == [None if n in (0, 7) else "a.mp4#t=0.0,2.0" for n in range(20)]


def test_equal_files_are_copies_without_pictures_and_any_name_is_stored(tmp_path):
    scenes = [
        Scene(name, None, None, key) for name, key in [("\udce9.mp4", "a"), ("b.mp4", "a"), ("c", None)]
    ]
    write_scenes(tmp_path / "scenes.sqlite", with_duplicates(scenes, {}, {}.get), {}, {})
    with open_table(tmp_path / "scenes.sqlite") as table:
        assert [scene.duplicate_of for scene in table.all()] == [None, "\udce9.mp4", None]
