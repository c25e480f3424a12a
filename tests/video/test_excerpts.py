"""A span as a clip of its own, and its sound."""

import numpy as np
import pytest

from films import write_sounding
from lstm_ls.video.excerpts import excerpt
from lstm_ls.video.requests import Span
from lstm_ls.video.sound import sounds
from videofiles import frame_numbers, frames_of, numbered_frames, plain_frames, sample, write_video


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".gif"])
def test_an_excerpt_has_exactly_its_frames(tmp_path, suffix):
    excerpt(Span(write_video(tmp_path / f"a{suffix}", numbered_frames(60)), 2.3, 4), tmp_path / "cut", None)
    assert frame_numbers(frames_of(tmp_path / "cut")) == list(range(23, 40))


def test_it_keeps_its_colours_and_a_preview_is_small_and_even(tmp_path):
    excerpt(
        Span(write_video(tmp_path / "a.mkv", plain_frames((200, 40, 90), 3, 75, 133))), tmp_path / "cut", 64
    )
    assert frames_of(tmp_path / "cut").shape == (3, 36, 64, 3)
    assert np.abs(sample(tmp_path / "cut").pixels.mean((0, 1, 2, 3)) - (200, 40, 90)).max() < 6


@pytest.mark.parametrize(("suffix", "codec"), [(".mp4", "aac"), (".mkv", "flac")])
def test_sound_is_on_the_pictures_clock(tmp_path, suffix, codec):
    times = np.arange(6 * 16_000) / 16_000
    beep = 0.5 * np.sin(2 * np.pi * 440 * times) * ((times >= 4) & (times < 4.5))
    span = Span(write_sounding(tmp_path / f"a{suffix}", plain_frames(90, 60), beep, 16_000, codec), 3, 5)
    excerpt(span, tmp_path / "cut", None)
    for (samples,) in (sounds(span, 8000), sounds(Span(tmp_path / "cut"), 8000)):
        loud = np.flatnonzero(np.abs(samples) > 0.2) / 8000
        assert [loud[0], loud[-1], len(samples) / 8000] == pytest.approx([1, 1.5, 2], abs=0.04)


def test_a_video_with_no_sound_has_none(tmp_path):
    assert sounds(Span(write_video(tmp_path / "a.mp4", plain_frames(90))), 16_000) == []
