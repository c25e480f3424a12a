"""Which files count as the same footage."""

import numpy as np
import pytest

from lstm_ls.collection.fingerprints import compute_fingerprints, is_same_footage
from lstm_ls.video.requests import Span
from videofiles import plain_frames, write_video


def walk(path, *, leftwards=False, frames=40, scale=1, step=2, **settings):
    """A dark figure crosses a room, seen from a fixed camera."""
    room = np.random.default_rng(0).integers(90, 200, (6, 8, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    pictures = np.repeat(room[None], frames, 0)
    for number, picture in enumerate(pictures):
        left = 100 - step * number if leftwards else 10 + step * number
        picture[40:80, left : left + 12] = 20
    return write_video(path, pictures[:, ::scale, ::scale].copy(), **settings)


def are_the_same(first, second, has_its_name):
    both = compute_fingerprints([Span(first), Span(second)], workers=1, timeout=600)
    return is_same_footage(*both, has_its_name=has_its_name)


@pytest.mark.parametrize(("name", "scale"), [("b.mkv", 1), ("b.webm", 2), ("b.avi", 2)])
def test_another_container_codec_size_and_name(tmp_path, name, scale):
    assert are_the_same(walk(tmp_path / "a.mp4"), walk(tmp_path / name, scale=scale), False)


@pytest.mark.parametrize("change", [{"leftwards": True}, {"frames": 45}, {"step": 0}])
def test_another_take_from_the_same_camera_is_not_the_same_even_under_its_name(tmp_path, change):
    assert not are_the_same(walk(tmp_path / "a.mp4"), walk(tmp_path / "b.mp4", **change), True)


def test_takes_that_differ_only_in_a_short_event_are_not_the_same(tmp_path):
    files = []
    for first in (4, 30):
        pictures = plain_frames((120, 120, 120), 48).copy()
        pictures[first : first + 3, :20] = 20
        files.append(write_video(tmp_path / f"{first}.mp4", pictures))
    assert not are_the_same(*files, True)


def test_a_still_picture_must_keep_its_name(tmp_path):
    files = walk(tmp_path / "a.mp4", step=0), walk(tmp_path / "a.webm", step=0)
    assert are_the_same(*files, True) and not are_the_same(*files, False)
