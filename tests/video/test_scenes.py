"""Cuts, and the scenes that are made of them."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenedetect import AdaptiveDetector, ContentDetector, FrameTimecode

from lstm_ls.video.detector import cuts_in
from lstm_ls.video.requests import Boundary, Probe
from lstm_ls.video.scenes import around, duration_of, find_scenes, scenes_of, shares, shots_of, windows
from takes import SETTINGS, scenes, take
from videofiles import plain_frames, write_video


@pytest.mark.parametrize("detector", ["adaptive", "content"])
@pytest.mark.parametrize("window", [120, 2, 0.7])
def test_cuts_are_found_wherever_the_windows_end(tmp_path, detector, window):
    film = write_video(tmp_path / "a.mkv", np.concatenate([take(1, 50), take(2, 53), take(3, 8)]), rate=25)
    assert scenes(film, window, detector=detector) == [(0, 2), (2, 4.12), (4.12, 4.44)]


@pytest.mark.parametrize(
    ("detector", "threshold"),
    [("adaptive", None), ("adaptive", 0.5), ("adaptive", 1.5), ("content", None), ("content", 5)],
)
@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 15, 27, 45, 81, 90, 135, 255])] * 2), max_size=25))
def test_the_cuts_are_those_of_a_detector_that_sees_every_frame(detector, threshold, levels):
    """Steps of 45 and 81 in grey are changes of exactly its defaults, 15 and 27."""
    images = [np.array([[[grey] * 3, [grey, grey, max(grey, red)]]], np.uint8) for grey, red in levels]
    kind = {"adaptive": AdaptiveDetector, "content": ContentDetector}[detector]
    finder = kind(*([threshold] if threshold else []), min_scene_len=0)
    found = [finder.process_frame(FrameTimecode(number, 25.0), one) for number, one in enumerate(images)]
    assert list(cuts_in(images, detector, threshold)) == [cut.frame_num for some in found for cut in some]


def test_the_detector_sees_only_the_frames_around_a_cut(monkeypatch):
    seen, process = [], AdaptiveDetector.process_frame

    def counting(finder, time, image):
        seen.append(time.frame_num)
        return process(finder, time, image)

    monkeypatch.setattr(AdaptiveDetector, "process_frame", counting)
    assert list(cuts_in(np.concatenate([take(1, 50), take(2, 50)]), "adaptive", None)) == [50]
    assert seen == list(range(47, 53))


def test_one_file_is_shared_among_the_workers(tmp_path):
    assert shares(130, 2) == [(0, 65), (65, 130)] and shares(0.1, 4) == [(0, 0.1)]
    assert [end - start for start, end in shares(400, 3)] == [67] * 5 + [65]
    film = write_video(tmp_path / "a.mp4", np.concatenate([take(1, 80), take(2, 30), take(3, 50)]), rate=5)
    assert shares(32, 4) == [(0, 16), (16, 32)]
    assert find_scenes(film, SETTINGS, workers=4, timeout=600) == [(0, 16), (16, 22), (22, 32)]


@pytest.mark.parametrize("detector", ["adaptive", "content"])
@pytest.mark.parametrize(("level", "length"), [(255, 1), (255, 3), (255, 8), (0, 1), (0, 4)])
def test_a_flash_or_a_dropout_is_no_cut(tmp_path, detector, level, length):
    frames = take(1, 100)
    frames[40 : 40 + length] = level
    assert scenes(write_video(tmp_path / "a.mp4", frames, rate=25), detector=detector) == [(0, 4)]


def test_a_flash_between_two_takes_is_one_cut(tmp_path):
    frames = np.concatenate([take(1, 50), plain_frames(255, 4), take(2, 50)])
    assert scenes(write_video(tmp_path / "a.mp4", frames, rate=25)) == [(0, 2), (2.16, 4.16)]


@pytest.mark.parametrize("detector", ["adaptive", "content"])
@pytest.mark.parametrize(("fade", "black"), [(25, 25), (8, 0), (40, 2)])
def test_a_fade_parts_two_scenes_and_black_belongs_to_neither(tmp_path, detector, fade, black):
    ramp = np.append(np.ones(75 - fade), np.linspace(1, 0, fade))[:, None, None, None]
    frames = np.concatenate([take(1, 75) * ramp, plain_frames(0, black), take(2, 75) * ramp[::-1]])
    first, second = scenes(
        write_video(tmp_path / "a.mp4", frames.astype(np.uint8), rate=25), detector=detector
    )
    assert first == (0, pytest.approx(3 - fade / 25, abs=0.12))
    assert second[0] == pytest.approx(3 + (black + fade) / 25, abs=0.12)


def test_times_are_a_players_at_a_variable_rate(tmp_path):
    times = [*np.arange(30) * 0.04, *1.2 + np.arange(20) * 0.25, 6.2, 9.2, *12.2 + np.arange(30) * 0.04]
    frames = np.concatenate([take(1, 40), take(2, 10), take(3, 1), take(4, 1), take(5, 30)])
    found = scenes(write_video(tmp_path / "a.mp4", frames, times=times))
    assert [start for start, _ in found] == [0, 3.7, 6.2, 9.2, 12.2]


def test_one_frame_is_a_scene_and_black_is_none(tmp_path):
    assert scenes(write_video(tmp_path / "a.mp4", take(1, 1))) == [(0, 0.1)]
    assert scenes(write_video(tmp_path / "b.mp4", plain_frames(3, 20))) == []


def test_three_hours_are_read_a_window_at_a_time_and_divided():
    assert max(end - start for start, end in windows(0, 10_800)) == 120
    assert scenes_of([(0, 10_800)], 10_800, SETTINGS) == [(n, n + 30) for n in range(0, 10_800, 30)]
    assert "limit of 100 hours" in duration_of(Probe(1e7)).reason


@given(st.lists(st.tuples(st.integers(1, 70_000), st.booleans()), min_size=1, max_size=12))
def test_scenes_hold_every_long_shot_and_no_black(shots):
    edges = (np.cumsum([0, *(length for length, _ in shots)]) / 1000).tolist()
    between = [
        Boundary(start, end, "black") if is_black else Boundary(start, start)
        for (start, end), (_, is_black) in zip(pairwise(edges), shots, strict=True)
    ]
    found = scenes_of(shots_of(between, edges[-1]), edges[-1], SETTINGS)
    assert all(0 < end - start <= 30.002 for start, end in found)
    assert all(first[1] <= second[0] for first, second in pairwise(found))
    for (start, end), (_, is_black) in zip(pairwise(edges), shots, strict=True):
        covered = sum(max(0, min(end, last) - max(start, first)) for first, last in found)
        if is_black or end - start >= SETTINGS.shortest:
            assert covered == pytest.approx(0 if is_black else end - start)


def test_a_montage_is_no_part_of_the_shot_before_it_but_one_short_shot_is():
    edges = [0, 5, 5.3, 5.7, 6, 6.4, 9, 9.3, 12]
    assert scenes_of(list(pairwise(edges)), 12, SETTINGS) == list(pairwise([0, 5, 5.7, 6.4, 9.3, 12]))


def test_reviewed_scenes_stay_and_the_others_give_way():
    found = around([(0, 10), (10, 10.3), (12, 20)], [(2, 4), (4, 9.9), (11, 13)], 0.6)
    assert found == [(0, 2), (2, 4), (4, 9.9), (10, 10.3), (11, 13), (13, 20)]
    assert around([(0, 10)], [(0, 5), (2, 8)], 0.6) == [(0, 2), (2, 8), (8, 10)]
