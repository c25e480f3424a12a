"""Dark and blank pictures, cuts that are hard to see, and gradual transitions."""

import cv2
import numpy as np
import pytest

from takes import dissolve, scenes, take
from videofiles import plain_frames, write_video

ROWS, COLUMNS = np.mgrid[:48, :64, :1][:2]
WIPES = {
    "dissolve": None,
    "wipe across": lambda progress: progress > COLUMNS / 64,
    "wipe up": lambda progress: progress > 1 - ROWS / 48,
    "iris": lambda progress: progress > np.hypot(ROWS - 24, COLUMNS - 32) ** 2 / 1600,
}


@pytest.fixture
def found(tmp_path):
    """Return the scenes of the parts joined, at 25 frames a second."""

    def scenes_of_parts(*parts, rate=25, **settings):
        frames = np.concatenate(parts).clip(0, 255).astype(np.uint8)
        return scenes(write_video(tmp_path / "a.mp4", frames, rate=rate), **settings)

    return scenes_of_parts


def near(*expected):
    return [pytest.approx(scene, abs=0.121) for scene in expected]


def page(lines, count, paper=255, ink=0, size=0.8, top=60):
    picture = plain_frames(paper, 1, 360, 640)[0]
    for number, line in enumerate(lines):
        cv2.putText(
            picture, line, (40, top + 50 * number), 0, size, (ink,) * 3, 1 + (size > 0.5), cv2.LINE_AA
        )
    return np.repeat(picture[None], count, 0)


def grain(shape, sigma):
    return np.random.default_rng(0).normal(0, sigma, (*shape[:3], 1))


def test_a_starry_sky_is_a_scene(found):
    sky = plain_frames(4, 5, 360, 640)
    sky[:, 7::41, 11::53] = 255
    street = np.stack([cv2.resize(frame, (640, 360)) for frame in take(1, 5)])
    assert found(street, sky, plain_frames(4, 5, 360, 640), rate=5) == [(0, 1), (1, 2)]


def test_small_text_on_black_is_a_scene(found):
    assert found(page(["make install"], 5, paper=0, ink=170, size=0.3), rate=5) == [(0, 1)]


@pytest.mark.parametrize("colour", [0, 128, 255, (8, 8, 240)])
@pytest.mark.parametrize("bars", [0, 8])
def test_a_blank_picture_of_any_colour_is_in_no_scene(found, colour, bars):
    frames = np.concatenate([take(1, 25), plain_frames(colour, 25), take(2, 25)])
    frames = frames + grain(frames.shape, 1)
    frames[:, :, :bars] = frames[:, :, 64 - bars :] = 0
    assert found(frames) == near((0, 1), (2, 3))


def test_a_video_of_nothing_but_plain_colours_or_a_fade_keeps_them(found):
    assert found(*(plain_frames(colour, 25) for colour in ((200, 0, 0), 255, 0))) == [(0, 1), (1, 2)]
    assert found(take(1, 20) * np.linspace(1, 0.2, 20)[:, None, None, None]) == [(0, 0.8)]


@pytest.mark.parametrize("detector", ["adaptive", "content"])
@pytest.mark.parametrize(
    "look",
    [
        lambda frames: frames.mean(3, keepdims=True).repeat(3, 3) * 0.3 + grain(frames.shape, 2),
        lambda frames: 110 + (frames.mean(3, keepdims=True) * 0.6 + frames * 0.4) * 0.2,
    ],
    ids=["infrared", "flat"],
)
def test_cuts_are_found_in_footage_with_little_contrast(found, look, detector):
    frames = look(np.concatenate([take(seed, 25) for seed in (1, 2, 3)]))
    assert found(frames, detector=detector) == [(0, 1), (1, 2), (2, 3)]


def test_a_frame_with_a_field_of_each_shot_is_a_cut_and_in_neither(found):
    both = take(1, 26)[-1:]
    both[:, 1::2] = take(2, 1)[:, 1::2]
    assert found(take(1, 25), both, take(2, 24)) == [(0, 1), (1.04, 2)]


def test_a_new_slide_is_a_cut_but_a_new_line_or_a_scroll_is_not(found):
    bees, honey = (
        ["Keeping bees", "A hive needs shade", "and water"],
        ["The first harvest", "Take capped frames"],
    )
    pages = page(bees[:2], 4), page(bees, 4), page(honey, 4), page(honey, 4, top=90)
    assert found(*pages, rate=2) == [(0, 4), (4, 8)]


def test_a_take_with_repeated_frames_is_one_scene(found):
    shots = [np.repeat(take(seed, 10, speed=7), 5, 0) for seed in (1, 2)]
    assert found(*shots) == [(0, 2), (2, 4)]


def test_a_higher_threshold_finds_fewer_cuts_and_a_lower_one_more(found):
    assert found(take(1, 25), take(2, 25), threshold=1000) == [(0, 2)]
    jumped = take(1, 25), take(1, 2, speed=8)[1:].repeat(25, 0)
    assert found(*jumped) == [(0, 2)] and found(*jumped, threshold=0.5) == [(0, 1), (1, 2)]


@pytest.mark.parametrize("window", [120, 1.5])
@pytest.mark.parametrize("kind", WIPES)
def test_the_frames_of_a_gradual_transition_are_in_neither_scene(found, kind, window):
    frames = dissolve(take(1, 45), take(2, 45), 15, WIPES[kind])
    assert found(frames, window=window) == near((0, 1.2), (1.8, 3))


def test_a_wipe_is_found_between_shots_that_move_fast(found):
    frames = dissolve(take(1, 45, speed=1), take(2, 45, speed=1), 15, WIPES["wipe across"])
    assert found(frames) == near((0, 1.2), (1.8, 3))


def test_a_fade_through_white_is_one_transition(found):
    white = plain_frames(255, 20)
    assert found(dissolve(dissolve(take(1, 40), white, 10), take(2, 40), 10)) == near((0, 1.2), (2, 3.2))


@pytest.mark.parametrize("speed", [0.5, 2, 5])
def test_a_pan_between_two_views_is_no_transition(found, speed):
    pan = take(1, int(60 / speed) + 1, speed)
    assert len(found(pan[:1].repeat(25, 0), pan, pan[-1:].repeat(25, 0))) == 1


@pytest.mark.parametrize("gain", [0, 0.15, 2, 20])
@pytest.mark.parametrize("period", [2, 5])
def test_a_strobe_makes_no_scene(found, gain, period):
    frames = take(1, 100) * 1.0
    frames[25:75:period] *= gain
    assert found(frames) == [(0, 4)]


def test_a_change_of_light_is_no_cut(found):
    gains = np.interp(np.arange(100), [25, 40, 70, 71], [1, 0.5, 0.5, 1])
    assert found(take(1, 100) * gains[:, None, None, None]) == [(0, 4)]
